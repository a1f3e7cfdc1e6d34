"""An obstacle with what removes it, and the words for that: the exact setup lines and flags."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents.protocol import Agent
from skill_eval.core.case import Case
from skill_eval.core.obstacle import ObstacleKind
from skill_eval.core.plan import Plan
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.formats.base import EXTRAS_FILE
from skill_eval.formats.registry import format_named
from skill_eval.system.disk import relative_path

Keys = dict[str, str | tuple[str, ...] | dict[str, str | int]]
_NEED_TRUST = ("python", "node", "network")
_PLAIN_YAML = re.compile(r"(?!(?:true|false|yes|no|on|off|null|[\d._]+)$)[\w./][\w ./=<>~+-]*", re.IGNORECASE)
_NAMED_CASES = 8


@dataclass(frozen=True)
class Missing:
    """One thing that a trial lacks, and what supplies it."""

    kind: ObstacleKind
    what: str
    problem: str
    """A sentence."""
    keys: Keys = field(default_factory=dict)
    """What to add to the setup block."""
    tool: str = ""
    """The tool to offer. How depends on the scenario."""
    flag: str = ""
    step: str = ""
    """A sentence on what else has to be done."""
    aliases: tuple[str, ...] = ()
    """Other names by which `expect_obstacles` may list it. Things with the same first one count as one obstacle."""

    @property
    def cause(self) -> tuple[str, str]:
        return self.kind, self.aliases[0] if self.aliases else self.what

    def is_expected_in(self, case: Case) -> bool:
        names = [name.casefold() for name in (self.what, *self.aliases)]
        accepted = {self.kind, *names, *(f"{self.kind}:{name}" for name in names)}
        return any(re.sub(r"\s*:\s*", ":", each.strip().casefold()) in accepted for each in case.expected_obstacles)


def shown_path(suite: Suite, path: Path) -> str:
    """A path from the project's top folder, so that it tells nothing of this machine."""
    top = suite.project if suite.project and path.is_relative_to(suite.project) else suite.folder.parent
    return relative_path(path, top)


def remedy_for(plan: Plan, agent: Agent, by_case: Mapping[str, Sequence[Missing]]) -> str:
    """The sentences that supply all of these things to the scenarios that lack them."""
    by_case = {name: _without_needless_python(found) for name, found in by_case.items()}
    things = [each for found in by_case.values() for each in found]
    flags = [each.flag for each in things if each.flag]
    cases_with: dict[str, list[Case]] = defaultdict(list)
    grants: list[tuple[str, ...]] = []
    for case in (case for case in plan.scenarios if case.name in by_case):
        tools = agent.tool_setup(case, list(dict.fromkeys(each.tool for each in by_case[case.name] if each.tool)))
        grants += [tools.grants] if tools.grants else []
        if keys := _merged([dict(tools.keys), *(each.keys for each in by_case[case.name])]):
            cases_with[json.dumps(keys)].append(case)
    if any(key in each.keys for each in things for key in _NEED_TRUST):
        flags.append("--trust")
    if plan.settings.permissions.trust:
        flags = [flag for flag in flags if flag != "--trust"]
    sentences = list(dict.fromkeys(each.step for each in things if each.step))
    sentences += _setup_sentences(plan.suite, [(json.loads(keys), cases) for keys, cases in cases_with.items()])
    if grants:
        flags.insert(0, f"--allow-tools {shlex.quote(','.join(_all_grants(grants)))}")
    if flags:
        is_change = grants and plan.settings.permissions.allow_tools
        instead = ", in place of the tools that you allow now" if is_change else ""
        sentences.append(f"Run with `{' '.join(dict.fromkeys(flags))}`{instead}.")
    return " ".join(sentences)


def _without_needless_python(things: Sequence[Missing]) -> Sequence[Missing]:
    """Python packages come with a `python` and a `pip` of their own."""
    if not any("python" in each.keys for each in things):
        return things
    return [each for each in things if not (each.kind == "program" and re.fullmatch(r"(python|pip)3?", each.what))]


def _merged(all_keys: Iterable[Keys]) -> Keys:
    merged: Keys = {}
    for key, value in (item for keys in all_keys for item in keys.items()):
        earlier = merged.get(key, ())
        merged[key] = value if isinstance(value, str | dict) else tuple(dict.fromkeys([*earlier, *value]))
    return merged


def _all_grants(grants: Iterable[tuple[str, ...]]) -> list[str]:
    """One value of --allow-tools for all scenarios. A narrowed rule would still narrow the whole tool beside it."""
    rules = list(dict.fromkeys(rule for each in grants for rule in each))
    return [rule for rule in rules if "(" not in rule or rule.partition("(")[0] not in rules]


def _setup_sentences(suite: Suite, groups: Sequence[tuple[Keys, list[Case]]]) -> list[str]:
    if not groups:
        return []
    if not suite.format or not format_named(suite.format).takes_extras:
        return [_yaml_sentence(suite, keys, cases) for keys, cases in groups]
    setup: dict[str, Keys] = {}
    for keys, cases in groups:
        setup |= {"*": keys} if len(cases) == len(suite.scenarios) else {case.name: keys for case in cases}
    text = json.dumps({"setup": setup}, ensure_ascii=False)
    return [f"Add `{text}` to {shown_path(suite, suite.folder / EXTRAS_FILE)}."]


def _yaml_sentence(suite: Suite, keys: Keys, cases: Sequence[Case]) -> str:
    lines = listed([f"`{key}: {_yaml(value)}`" for key, value in keys.items()], most=len(keys))
    # A scenario's own `tools` would override those of the shared block.
    has_own_tools = "tools" in keys and any(case.tools.offered is not None for case in cases)
    if len(cases) == len(suite.scenarios) > 1 and not has_own_tools:
        block = "a `yaml setup` block above the first scenario"
    else:
        block = f"the `yaml setup` block of {listed([repr(case.name) for case in cases], _NAMED_CASES)}"
    instead = ", in place of the `tools` there" if has_own_tools else ""
    return f"Add {lines} to {block} in {shown_path(suite, suite.folder / 'scenarios.md')}{instead}."


def _yaml(value: str | Sequence[str] | Mapping[str, str | int]) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {json.dumps(each)}" for key, each in value.items()) + "}"
    if not isinstance(value, str):
        return f"[{', '.join(map(_yaml, value))}]"
    return value if _PLAIN_YAML.fullmatch(value) else json.dumps(value, ensure_ascii=False)
