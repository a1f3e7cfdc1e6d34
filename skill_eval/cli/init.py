"""skill-eval init"""

import shlex

from skill_eval.cli import flags
from skill_eval.cli.console import say
from skill_eval.core.errors import UsageError, short_path
from skill_eval.system.resources import resource_folder


def init(target: flags.Target, evals: flags.Evals = None) -> None:
    """Write a starter eval set for a skill. Overwrites nothing."""
    from skill_eval.formats.native.format import Native
    from skill_eval.formats.parsing import find
    from skill_eval.project.target import locate
    from skill_eval.storage.folders import missing_git_rules
    from skill_eval.system.disk import write_together

    found = locate(target, evals, may_be_new=True)
    evals_option = ["--evals", str(evals)] if evals else []
    if found.subject is None:
        raise UsageError(f"There is no SKILL.md in {target}. Write the skill first, then its set.")
    if found.format and not isinstance(found.format, Native):
        command = shlex.join(["skill-eval", "run", target, *evals_option])
        raise UsageError(f"{found.name} already has a set in another format. Run it as it is: {command}")
    starters = sorted((resource_folder("templates") / "starter").iterdir())
    files = {found.evals / path.name: path.read_bytes() for path in starters if not find(found.evals, path.name)}
    write_together(files | missing_git_rules(found.evals))
    for path in (found.evals / path.name for path in starters):
        say(f"Wrote {short_path(path)}" if path in files else f"Kept {short_path(path)}, which exists.")
    command = shlex.join(["skill-eval", "check", target, *evals_option])
    say(f"Replace each EDIT-ME, then run: {command}" if files else f"Check the set: {command}")
