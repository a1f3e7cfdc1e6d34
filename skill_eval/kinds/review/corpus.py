"""Loads a corpus of diffs with known defects, as a suite for one reviewer."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints

from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case, Conversation, Limits, Tools
from skill_eval.core.check import lower
from skill_eval.core.record import Record, digest
from skill_eval.core.row import Row
from skill_eval.formats.contents import MAX_CASES
from skill_eval.formats.parsing import Document, Notes, read_json
from skill_eval.judge.material import tagged
from skill_eval.kinds.review.check import ReviewPart
from skill_eval.kinds.review.diffs import MAX_DIFF_CHARS, Diff, local_diff, remote_diff, sanitised
from skill_eval.kinds.review.reviewer import Reviewer

TIMEOUT_S = 900
FALSE_ALARMS = "false alarms"
"""The part of an entry whose row fails for a review that raised one."""
OFFLINE_NOTICE = """\
# For this run

This review is offline, and there is no pull request. Any duty above to post a review or comment, to contact a tracker, to \
run commands, or to write an approval marker or another file is suspended. Your reply is the whole review."""
TASK = """\
Review the change below. The diff is all that there is: the repository is not available. Give each finding with its file \
and its severity (BLOCKING, HIGH, MEDIUM, LOW or NIT). End with one line, `Verdict: ` and then APPROVED, CHANGES REQUESTED \
or COMMENT."""


def _capitals(value: object) -> object:
    return value.strip().upper().replace("_", " ") if isinstance(value, str) else value


def _matching(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"write it like {example}")
        return value

    return AfterValidator(check)


Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Repo = Annotated[Filled, _matching(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", "owner/name")]
Sha = Annotated[Filled, _matching(r"[0-9a-fA-F]{4,64}", "2ce6708, as a commit's hash")]


class _IgnoringOtherKeys(Record):
    model_config = ConfigDict(extra="ignore")


class _Oracle(_IgnoringOtherKeys):
    source: Annotated[
        Literal["independent_review", "confirmed_fix", "no_contradiction", "human"], BeforeValidator(lower)
    ]
    established_by: Filled


class _Defect(_IgnoringOtherKeys):
    id: Filled
    description: Filled
    location: Filled
    severity: Annotated[Literal["BLOCKING", "HIGH", "MEDIUM", "LOW", "NIT"], BeforeValidator(_capitals)]


class _RecordedVerdict(_IgnoringOtherKeys):
    verdict: Annotated[Literal["APPROVED", "CHANGES REQUESTED", "COMMENT"], BeforeValidator(_capitals)]
    was_justified: bool


class Entry(_IgnoringOtherKeys):
    """One change in a corpus, with its known defects."""

    id: Filled
    pr: Annotated[int, Field(ge=0)]
    repo: Repo
    commit: Sha
    diff_range: Annotated[Filled, _matching(r"\w[\w./~^@-]*(?:\.\.\.?\w[\w./~^@-]*|\^!)", "2ce6708~1..2ce6708")]
    oracle: _Oracle
    ground_truth_defects: Annotated[list[_Defect], Field(max_length=100)]
    recorded_verdict: _RecordedVerdict


class _Corpus(_IgnoringOtherKeys):
    agent: Filled
    schema_version: Literal[1]
    entries: Annotated[list[Any], Field(min_length=1, max_length=MAX_CASES)]


def read_entries(path: Path, notes: Notes) -> list[Entry]:
    document = read_json(path, notes)
    return [entry for _, entry in _entries(document)] if document else []


def read_corpus(path: Path, repository: Path, online: bool, notes: Notes) -> list[tuple[Entry, Diff | str]]:
    """Each entry with its diff, or why it has none. Nothing is fetched for a corpus that has errors."""
    document = read_json(path, notes)
    entries = dict(_entries(document)) if document else {}
    found = []
    for index, entry in entries.items():
        assert document
        diff: Diff | str | None = local_diff(repository, entry.diff_range, entry.commit)
        if diff is None and online and not notes.errors:
            diff = remote_diff(repository, entry.repo, entry.pr, entry.diff_range, entry.commit)
        if isinstance(diff, Diff):
            _check_locations(document, entry, diff, index)
            # A change that edits the corpus would show the reviewer the known defects.
            diff = diff.without(Path(os.path.relpath(path.parent, repository)).as_posix())
            if not 0 < len(diff.text) <= MAX_DIFF_CHARS:
                diff = f"The diff has {len(diff.text):,} characters; from 1 to {MAX_DIFF_CHARS:,} can be reviewed."
        elif not online:
            document.warn(
                ("entries", index),
                f"{entry.diff_range} is not in local git. A run tries the pull request, then GitHub.",
            )
        found.append((entry, diff or ""))
    return found


def _entries(document: Document) -> Iterator[tuple[int, Entry]]:
    """Each valid entry with its index. What is wrong with the others is noted on the document."""
    document.validate(_Corpus, document.data)
    data = document.data if isinstance(document.data, dict) else {}
    if isinstance(agent := data.get("agent"), str) and agent.strip().casefold() != document.path.stem.casefold():
        document.error(
            ("agent",), f"'agent' is '{agent}', but the file is named {document.path.name}. Make them match."
        )
    listed, seen = data.get("entries"), set()
    if not isinstance(listed, list) or len(listed) > MAX_CASES:
        return
    for index, written in enumerate(listed):
        place = ("entries", index)
        if isinstance(written, dict) and isinstance(name := written.get("id"), str):
            if name.strip().casefold() in seen:
                document.error((*place, "id"), f"the id '{name}' is used twice. Make it unique.")
            seen.add(name.strip().casefold())
        if entry := document.validate(Entry, written, place):
            if len({defect.id for defect in entry.ground_truth_defects}) < len(entry.ground_truth_defects):
                document.error((*place, "ground_truth_defects"), "two defects have the same id. Make them unique.")
            yield index, entry


def _check_locations(document: Document, entry: Entry, diff: Diff, index: int) -> None:
    for number, defect in enumerate(entry.ground_truth_defects):
        file = re.split(r"[ :]", defect.location)[0]
        if diff.paths and not any(file in path or path in file for path in diff.paths):
            place = ("entries", index, "ground_truth_defects", number, "location")
            document.error(
                place, f"{entry.diff_range} does not change '{file}', so no reviewer could catch it. Mend one of them."
            )


def case_of(entry: Entry, diff: Diff | str, agent: Reviewer) -> tuple[Case, list[Row]]:
    """The case and the rows of one entry. If `diff` is the reason why there is none, the case is skipped."""
    if isinstance(diff, str):
        return Case(name=entry.id, conversation=Conversation(prompts=("(no diff)",)), skipped=diff), []

    def clean(text: str) -> str:
        return sanitised(text, diff, entry.repo, entry.pr)

    def row(part: str, weight: float, check: ReviewPart | Judged, category: str, description: str = "") -> Row:
        return Row(
            name=row_name(entry.id, part),
            max_score=weight,
            check=check,
            category=category,
            description=description,
            cases=(entry.id,),
        )

    paths = tuple(dict.fromkeys([*diff.paths, *map(clean, diff.paths)]))
    parts = ("isolated", "output", "verdict", "engaged")
    rows = [
        row(part, 0, ReviewPart.model_validate({"type": "review", "part": part, "paths": paths, "pr": entry.pr}), part)
        for part in parts
    ]
    known = [f"In {clean(defect.location)}: {clean(defect.description)}" for defect in entry.ground_truth_defects]
    for defect, text in zip(entry.ground_truth_defects, known, strict=True):
        check = Judged(type="judged", task="match", rubric=text)
        rows.append(row(_defect_part(defect.id), 1, check, defect.severity, defect.description))
    tally = Judged(type="judged", task="match", form="tally", rubric="\n".join(known) or "(none)")
    prompt = f"{TASK}\n\n{tagged('diff', '', clean(diff.text))}"
    case = Case(
        name=entry.id,
        conversation=Conversation(prompts=(prompt,), instructions=OFFLINE_NOTICE),
        tools=Tools(offered=agent.tools),
        limits=Limits(max_turns=agent.max_turns, timeout_s=TIMEOUT_S),
        needs_control=False,
        model=agent.model,
    )
    return case, [*rows, row(FALSE_ALARMS, 0, tally, "tally")]


def defect_ids(entry: Entry) -> dict[str, str]:
    """The id of each of an entry's known defects, by the name of the row that judges it."""
    return {defect_row(entry.id, defect.id): defect.id for defect in entry.ground_truth_defects}


def defect_locations(entry: Entry) -> dict[str, str]:
    """The place of each of an entry's known defects, by the name of the row that judges it."""
    return {defect_row(entry.id, defect.id): defect.location for defect in entry.ground_truth_defects}


def corpus_digest(entries: Iterable[Entry]) -> str:
    """The digest of what the entries have reviewed and scored. It needs no diff. Users commit it, so its parts stay."""
    parts = []
    for entry in entries:
        defects = [(each.id, each.severity, each.location, each.description) for each in entry.ground_truth_defects]
        parts.append((entry.id, entry.repo, entry.pr, entry.commit, entry.diff_range, defects))
    return digest(parts)


def row_name(entry: str, part: str) -> str:
    return f"{entry}/{part}"


def defect_row(entry: str, defect: str) -> str:
    """The name of the row that judges a known defect."""
    return row_name(entry, _defect_part(defect))


def _defect_part(defect: str) -> str:
    return f"defect {defect}"
