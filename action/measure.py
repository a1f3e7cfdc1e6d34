"""The action's main step: imports evidence, measures the changed skills, and gathers what is uploaded."""

import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from base import base_of
from runner import ActionError, add_to_summary, set_output, take_input, tell

from skill_eval.cli.sharing import machine_variables
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.workflows.sharing.artifact import Artifact

BAD_INPUT = 2
_CREDENTIALS = re.compile(r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN|(OPENAI|GEMINI|GOOGLE)_API_KEY")


def skill_eval(*arguments: object) -> subprocess.CompletedProcess[str]:
    """Runs a command. What it has to tell people goes to the log, and its JSON is returned."""
    # -P keeps a folder of the checkout from being imported in place of skill-eval's own.
    command = [sys.executable, "-P", "-m", "skill_eval", *map(str, arguments)]
    env = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE if "--json" in arguments else None, encoding="utf-8")


def measure(reports: Path) -> tuple[int, int]:
    """Returns the exit code, and the number of skills that were measured."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if key := take_input("API_KEY"):
        os.environ["ANTHROPIC_API_KEY"] = key
    flags, evidence = _flags(), take_input("EVIDENCE")
    base = base_of(take_input("BASE"), event, take_input("GITHUB_TOKEN"))
    selection = [f"--changed={base}", f"--against={base}"] if base else ["--all"]
    if _gets_no_secrets(event) and not any(os.environ[name] for name in os.environ if _CREDENTIALS.fullmatch(name)):
        return _check_only(base), 0
    _import(evidence)
    # What `run` writes has real credentials unmasked, so none of it goes straight to the summary or the artifact.
    junit = reports.with_name("junit.xml")
    junit.unlink(missing_ok=True)
    done = skill_eval("run", *selection, "--junit", junit, "--json", *flags)
    documents = json.loads(done.stdout or "[]")
    if done.stdout:
        _publish(documents, junit, reports)
    if done.returncode and not done.stdout:
        tell("error", "Nothing was measured. The log of this step says why.")
    skill_eval("prune")
    return done.returncode, sum(not each.get("not_run") for each in documents)


def _flags() -> list[str]:
    """The user's own words come last, so that they win."""
    reuse = {"true": "--reuse", "false": "--no-reuse"}.get(take_input("REUSE").lower())
    if reuse is None:
        raise ActionError("The input `reuse` is neither true nor false. Write one of the two.")
    cap = take_input("MAX_COST_USD")
    try:
        return [reuse, *([f"--max-cost-usd={cap}"] if cap else []), *shlex.split(take_input("ARGS"))]
    except ValueError as error:
        raise ActionError(f"The input `args` cannot be read: {error}. Quote it as in a shell.") from error


def _gets_no_secrets(event: dict[str, Any]) -> bool:
    """Whether GitHub withholds the repository's secrets. Anywhere else, a missing key has to fail the job."""
    if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        return True
    if os.environ.get("GITHUB_EVENT_NAME") != "pull_request":
        return False
    source = event["pull_request"]["head"].get("repo") or {}
    return bool(source.get("full_name") != os.environ["GITHUB_REPOSITORY"])


def _check_only(base: str | None) -> int:
    selection = f"--changed={base}" if base else "--all"
    if skill_eval("check", selection, "--json").stdout.strip() == "[]":
        tell("notice", "No skill with an eval set has changed.")
        return 0
    tell(
        "warning",
        "Not measured: GitHub gives no secrets to forks or to Dependabot. The changed eval sets were only validated. "
        "To measure the change, read it and push it to a branch of this repository.",
    )
    return skill_eval("check", selection).returncode


def _import(patterns: str) -> None:
    """A pattern may match nothing, since not every change comes with evidence."""
    for pattern in filter(None, map(str.strip, patterns.splitlines())):
        files = sorted(glob.glob(pattern, recursive=True, include_hidden=True))  # noqa: PTH207  it may be absolute
        if not files:
            print(f"No evidence matches {pattern!r}.", flush=True)
        for file in files:
            if skill_eval("import", "--", file).returncode:
                tell("warning", "A file of evidence could not be imported, so its trials are run. The log says why.")


def _publish(documents: list[dict[str, Any]], junit: Path, reports: Path) -> None:
    """Writes the job's summary, and fills the folder that is uploaded."""
    artifact = Artifact(reports, machine_variables())
    try:
        for document in documents:
            artifact.add(document)
        if junit.exists():
            artifact.add_junit(junit)
    except (UsageError, OSError) as error:
        print(error, flush=True)
        artifact.problems.append("The summary and the artifact are not complete. The log says why.")
    add_to_summary("\n".join(artifact.summary) or "skill-eval had no skill to measure.\n")
    if exports := sorted(path.relative_to(reports).as_posix() for path in reports.glob("*/*.evidence")):
        add_to_summary(
            "The commands above read the results in your checkout. To read this job's, unpack its artifact and run "
            f"this there. It prints the commands to use.\n\n```sh\n{Command('import', tuple(exports))}\n```\n"
        )
    for problem in artifact.problems:
        tell("warning", problem)


def main() -> int:
    reports = Path(os.environ["RUNNER_TEMP"], "skill-eval", "reports")
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir(parents=True)
    Path(os.environ["SKILL_EVAL_CACHE"], "store").mkdir(mode=0o700, parents=True, exist_ok=True)
    set_output("reports", reports)
    try:
        code, measured = measure(reports)
    except ActionError as error:
        tell("error", str(error))
        code, measured = BAD_INPUT, 0
    set_output("exit-code", code)
    set_output("measured", measured)
    return code


if __name__ == "__main__":
    sys.exit(main())
