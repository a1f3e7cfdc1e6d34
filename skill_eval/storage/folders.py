"""Where a run's outputs go, and what git is told about them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import as_text
from skill_eval.core.model_names import plain_name
from skill_eval.core.record import digest

RESULTS = "results.json"
HISTORY = "history.jsonl"
SUMMARY = "RESULTS.md"
PAGE = "report.html"
CALIBRATION = "calibration.json"
AGGREGATE = "aggregate-result.json"
TABLE = "results.tsv"
FLAKY = "flaky.txt"
BY_MODEL = "by-model"
"""Holds a folder for each model but the main one. It is not `models`, which many a fixture is called."""
PARTIAL = "partial"
LOCAL = "local"
"""The local model's folder. Git ignores it, unlike those of other agents."""
UNANCHORED_RULES = (PAGE, f"{PARTIAL}/", f"{LOCAL}/")
"""The ignore rules that format version 1 wrote. They also match a fixture's files of those names."""
GIT_RULES = {
    ".gitignore": tuple(f"/{rule}" for rule in UNANCHORED_RULES),
    # Two branches that each add a line then merge without a conflict.
    ".gitattributes": (f"{HISTORY} merge=union",),
}
RUN_OUTPUTS = (RESULTS, SUMMARY, TABLE, "results.[0-9]*-*.tsv")
"""The patterns of the tracked files that describe one run. A replay's tables are among them."""
_MODEL_PAGES = f"/{BY_MODEL}/*/{PAGE}"
# Merged line by line, two runs make a valid file that describes neither. With these, git keeps one side whole.
_NEVER_MIXED = tuple(
    f"/{name} merge=binary"
    for name in (RESULTS, SUMMARY, CALIBRATION, f"{BY_MODEL}/*/{RESULTS}", f"{BY_MODEL}/*/{SUMMARY}")
)


def output_folder(evals: Path, agent: str = DEFAULT_AGENT, partial: bool = False) -> Path:
    """Where a run's outputs go. Only the default agent's full runs are written into the set's own folder."""
    folder = evals if agent == DEFAULT_AGENT else evals / agent
    return folder / PARTIAL if partial else folder


def git_rules_folder(evals: Path, agent: str) -> Path:
    """Where git is told about an agent's outputs. One whose results are committed has its rules beside them."""
    return evals if agent == LOCAL else output_folder(evals, agent)


def model_folder(home: Path, model: str) -> Path:
    """Where a model's results are while it is not the main one. `home` is the agent's folder for full runs."""
    name = plain_name(model)
    safe = "-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", name.lower()))[-60:].lstrip("-.")
    return home / BY_MODEL / (name if name == safe else f"{safe or 'model'}-{digest(name)[:8]}")


def model_folders(home: Path) -> list[Path]:
    """The folders that hold the results of other models than the main one."""
    return sorted(path.parent for path in (home / BY_MODEL).glob(f"*/{RESULTS}") if path.is_file())


def has_other_models(folders: Iterable[Path]) -> bool:
    """Whether any of these output folders is that of another model than the main one."""
    return any(folder.parent.name == BY_MODEL for folder in folders)


def check_writable(evals: Path) -> None:
    if not os.access(next(folder for folder in (evals, *evals.parents) if folder.exists()), os.W_OK):
        raise UsageError(
            f"{short_path(evals)} is not writable, so the results could not be saved. Check its permissions."
        )


def has_unanchored_rules(folder: Path) -> bool:
    """Whether the folder's .gitignore still has the rules as format version 1 wrote them."""
    path = folder / ".gitignore"
    return path.is_file() and set(UNANCHORED_RULES) <= set(as_text(path.read_bytes()).splitlines())


def is_own_git_rule(line: bytes) -> bool:
    """Whether a line of .gitignore or .gitattributes is one that some release writes."""
    rules = (*(rule for rules in GIT_RULES.values() for rule in rules), _MODEL_PAGES, *_NEVER_MIXED)
    return as_text(line).strip("/") in {rule.strip("/") for rule in rules}


def missing_git_rules(evals: Path, with_models: bool = False, with_results: bool = False) -> dict[Path, bytes]:
    """The new content of each of git's files that lacks a rule. The user's own lines are kept.

    `with_results` says that tracked results are being written, so that there is something to commit anyway.
    """
    files = {}
    for name, rules in GIT_RULES.items():
        if name == ".gitignore" and with_models:
            rules = (*rules, _MODEL_PAGES)
        if name == ".gitattributes" and with_results:
            rules = (*rules, *_NEVER_MIXED)
        old = (evals / name).read_bytes() if (evals / name).is_file() else b""
        if name == ".gitignore" and has_unanchored_rules(evals):
            ours = "|".join(map(re.escape, UNANCHORED_RULES)).encode()
            files[evals / name] = old = re.sub(rb"(?m)^(\xef\xbb\xbf)?(%b)(?=\r?$)" % ours, rb"\1/\2", old)
        present = {line.strip().strip(b"/") for line in old.splitlines()}
        if missing := [rule.encode() for rule in rules if rule.strip("/").encode() not in present]:
            files[evals / name] = b"\n".join([*filter(None, [old.rstrip()]), *missing, b""])
    return files
