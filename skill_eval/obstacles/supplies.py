"""Decides whether an absent package, program or MCP tool can be supplied, and how.

Only what is known to exist outside the skill can be. Any other name would fail for the skill's author too.
"""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from skill_eval.core.case import Case
from skill_eval.core.plan import Plan
from skill_eval.core.toolbox import Packages, package_key
from skill_eval.core.trial import Trial
from skill_eval.execution.variables import system_variables
from skill_eval.formats.registry import format_named
from skill_eval.obstacles import known
from skill_eval.obstacles.machine import Machine
from skill_eval.obstacles.remedies import Missing, shown_path
from skill_eval.obstacles.scripts import Need, shell_functions
from skill_eval.obstacles.skill_files import SkillFiles, mentions
from skill_eval.system.disk import relative_path

_HELPER_NAMES = ("die", "log", "info", "warn", "error", "fail", "usage", "main", "debug", "cleanup")
"""What scripts call their own functions."""
_EVERYDAY_PROGRAMS = ("python", "python3", "bash", "node", "echo", "printf", "grep", "mkdir", "curl", "git", "sed")
_CLOSE = 0.82


@dataclass
class Supplies:
    plan: Plan
    machine: Machine

    def missing(self, need: Need, case: Case, skill: SkillFiles) -> Missing | None:
        """What supplies a thing that the trial does not have. None if nothing would, or if the setup already does."""
        if need.kind == "program":
            return self._program(need.name, case, skill)
        if need.kind == "python":
            return self._python_module(need.name, case, skill)
        return self._node_package(need.name, case, skill)

    def trial_has(self, need: Need, case: Case) -> bool:
        """Whether a trial on this machine finds it, although the setup does not name it."""
        toolbox = case.environment.toolbox
        has_own_python = not toolbox.python.is_empty
        shows_python = not {"python", "python3"}.isdisjoint(toolbox.requires)
        if need.kind == "python":
            if has_own_python:
                return False  # a virtual environment has none of the system's packages
            return self.author_has(need) if shows_python else self.machine.trial_has_module(need.name)
        if need.kind == "node":
            return False
        if re.fullmatch(r"(python|pip)3?", need.name) and (has_own_python or shows_python):
            return True
        if need.name in ("node", "npm", "npx") and ("node" in toolbox.requires or not toolbox.node.is_empty):
            return True
        return self.machine.trial_has_program(need.name)

    def was_own_module(self, need: Need, skill: SkillFiles) -> bool:
        """Whether another version of the skill has a module of this name, which an edit has taken out of this one."""
        is_gone = need.kind == "python" and all(script.stem != need.name for script in skill.scripts)
        return is_gone and need.name in self._scripts_of_any_version

    @cached_property
    def _scripts_of_any_version(self) -> set[str]:
        versions = (SkillFiles(arm.subject.files) for arm in self.plan.arms if arm.subject)
        return {script.stem for version in versions for script in version.scripts}

    def author_has(self, need: Need) -> bool:
        if need.kind == "program":
            return self.machine.author_has_program(need.name)
        if need.kind == "python":
            return self.machine.author_module(need.name) is not None
        return self.machine.author_has_node_package(need.name)

    def mcp_tool(self, name: str, server: str, case: Case, trial: Trial) -> Missing | None:
        """`trial` is that of the arm under test. What it has and another arm lacks is withheld on purpose."""
        suite, environment = self.plan.suite, case.environment
        tool = name.removeprefix(f"mcp__{server}").strip("_*")
        mocked = [mock.tool for mock in environment.mocks if mock.server == server]
        is_real = any(server == each.name for each in trial.servers)
        if is_real or (mocked and (not tool or get_close_matches(tool, mocked, cutoff=0.9))):
            return None
        if mocked:
            step = f"Add {tool}.md, with the tool's reply, to the mocks of {server}."
            return Missing("tool", name, f"The tool {name} has no mock.", step=step, aliases=(server,))
        problem = f"The MCP server {server} is not set up."
        if environment.servers or environment.mocks:
            step = f"Add {server} to the scenario's mocks or servers, which `mcp` names."
            return Missing("tool", name, problem, step=step, aliases=(server,))
        folder = re.sub(rf"^plugin_{re.escape(suite.name)}_", "", server)
        file = shown_path(suite, suite.folder / "mocks" / folder / f"{tool or 'TOOL'}.md")
        finds_mocks = bool(suite.format) and format_named(suite.format).tests_plugins
        step = f"Write the tool's reply into {file}."
        return Missing("tool", name, problem, {} if finds_mocks else {"mcp": "mocks"}, step=step, aliases=(server,))

    def variable(self, name: str, case: Case) -> Missing | None:
        """The obstacle, if the author's shell has the variable. Its value is never shown."""
        if name not in os.environ or name in case.environment.variables or name in system_variables():
            return None
        if name in ("HOME", "TMPDIR", "SHELL", "PWD"):  # a trial has its own
            return None
        step = f"Add `env: {{{name}: VALUE}}` to the setup, with a value that may be committed."
        return Missing("variable", name, f"Trials do not inherit the variable {name}.", step=step)

    def _python_module(self, name: str, case: Case, skill: SkillFiles) -> Missing | None:
        well_known, installed = known.PYTHON_PACKAGES.get(name), self.machine.author_module(name)
        package = (installed and installed.package) or well_known or name
        keys = {package_key(each) for each in (package, well_known or name)}
        if not well_known:
            keys |= {package_key(each) for each in (f"python-{name}", f"py{name}")}
        if is_supplied(case.environment.toolbox.python, keys):
            return None
        problem = f"The Python module {name} is not installed for trials."
        inline = (each for script in skill.scripts for each in script.inline_dependencies or ())
        if not self.plan.settings.permissions.trust and any(package_key(each) in keys for each in inline):
            return Missing("module", name, problem, flag="--trust", aliases=(package,))
        listed_in, told = skill.declaring_file("python", keys), skill.tells_to_install("python", keys)
        if not (well_known or listed_in or told or (installed and name not in skill.own_names)):
            return None
        step = ""
        if installed and installed.is_local and not (well_known or listed_in or told):
            step = f"Your {name} is not from a package index. If no index has it, copy it into the skill instead."
        wanted, toolbox = self._from_set(listed_in) or told or package, case.environment.toolbox
        if toolbox.python.is_empty and not {"python", "python3"}.isdisjoint(toolbox.requires):
            # A `python` key would take the place of that environment.
            step = f"Install {package} into the Python that `requires` gives the trials."
            return Missing("module", name, problem, step=step, aliases=(package,))
        return Missing("module", name, problem, {"python": (wanted,)}, step=step, aliases=(package,))

    def _node_package(self, name: str, case: Case, skill: SkillFiles) -> Missing | None:
        keys = {package_key(name)}
        if is_supplied(case.environment.toolbox.node, keys):
            return None
        listed_in = skill.declaring_file("node", keys)
        is_published = name in known.NODE_PACKAGES or listed_in or skill.tells_to_install("node", keys)
        if not (is_published or self.machine.author_has_node_package(name)):
            return None
        problem = f"The Node package {name} is not installed for trials."
        return Missing("module", name, problem, {"node": (self._from_set(listed_in) or name,)})

    def _program(self, name: str, case: Case, skill: SkillFiles) -> Missing | None:
        toolbox, is_here = case.environment.toolbox, self.machine.author_has_program(name)
        if name in toolbox.requires or any(name in folder for folder in toolbox.path):
            return None
        if not (is_here or name in known.PROGRAMS or _is_named_program(name, case, skill)):
            return None
        problem = f"The program {name} is {'hidden from trials' if is_here else 'not installed'}."
        has_inline = any(script.inline_dependencies is not None for script in skill.scripts)
        if name in ("uv", "uvx") and has_inline and not self.plan.settings.permissions.trust:
            return Missing("program", name, problem, flag="--trust")
        if package := self._python_package_with(name, is_here):
            has_it = is_supplied(toolbox.python, {package_key(package)})
            return None if has_it else Missing("program", name, problem, {"python": (package,)})
        if package := known.NODE_PROGRAMS.get(name, ""):
            has_it = is_supplied(toolbox.node, {package_key(package)})
            return None if has_it else Missing("program", name, problem, {"node": (package,)})
        step = "" if is_here else f"Install {name}, or put a stand-in for it into a folder that `path` names."
        return Missing("program", name, problem, {"requires": (name,)}, step=step)

    def _python_package_with(self, program: str, is_here: bool) -> str:
        if (name := "uv" if program == "uvx" else program) in known.PYTHON_PROGRAMS:
            return name
        installed = self.machine.package_with_program(program) if is_here else None
        return installed.package if installed and not installed.is_local else ""

    def _from_set(self, path: str | None) -> str | None:
        """The way from the set's folder to a file of the skill."""
        suite = self.plan.suite
        if not (path and suite.subject and path in suite.subject.files):
            return None
        return relative_path(suite.subject.path / path, suite.folder)


def is_supplied(packages: Packages, keys: set[str]) -> bool:
    inline = (each for requirements in packages.inline for each in requirements)
    return any(package_key(each) in keys for each in (*packages.wanted, *inline, *packages.installed))


def _is_named_program(name: str, case: Case, skill: SkillFiles) -> bool:
    """Whether the skill or the task calls for this program, and it is not a slip for a script, a function or another."""
    if not re.fullmatch(r"[a-z][a-z0-9+-]+", name) or name in _HELPER_NAMES:
        return False
    if not (skill.names(name) or any(mentions(prompt, name) for prompt in case.conversation.prompts)):
        return False
    own = [each for script in skill.scripts for each in (script.stem, *shell_functions(script.text))]
    others = [each for each in (*_EVERYDAY_PROGRAMS, *known.PROGRAMS) if each.rstrip("3") != name]
    is_shuffled = any(sorted(name) == sorted(other) for other in (*own, *others))
    return not is_shuffled and not get_close_matches(name, [*own, *others], n=1, cutoff=_CLOSE)
