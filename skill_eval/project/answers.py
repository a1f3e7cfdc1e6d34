"""Finds the files that quote a set's answers, so that they are not installed with the skill."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case
from skill_eval.core.files import Tree, is_binary
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.formats.contents import INPUT_FILES_LABEL
from skill_eval.formats.subjects.installed import instructions_in, is_mentioned
from skill_eval.formats.subjects.skill import portable_digest
from skill_eval.project.passages import MIN_WORDS, Passage

MAX_FILE_BYTES = 300_000
MAX_SEARCHED_BYTES = 3_000_000
PROMPT_WORDS = 12
MIN_TEST_BYTES = 40
"""The smallest hidden test that is looked for. A shorter file, such as an empty __init__.py, may match by chance."""
_PROSE = (".md", ".mdc", ".markdown")
_KEY_NAMES = ("answer", "expected", "solution", "rubric", "criteria", "golden", "eval")


def searchable_texts(files: Tree) -> Iterator[tuple[str, Passage]]:
    """The text files that are searched for quotes: the likeliest and smallest first, until the limit is reached."""

    def rank(name: str) -> tuple[bool, bool, int]:
        return not _is_named_like_a_key(name), not name.lower().endswith(_PROSE), files[name].size

    room = MAX_SEARCHED_BYTES
    for name in sorted((name for name, blob in files.items() if blob.size <= MAX_FILE_BYTES), key=rank):
        if (room := room - files[name].size) < 0:
            return
        if not is_binary(text := files[name].text()):
            yield name, Passage(text)


def _is_named_like_a_key(name: str) -> bool:
    return any(word in PurePosixPath(name).name.lower() for word in _KEY_NAMES)


def answers_of(row: Row) -> list[Passage]:
    """What the row tells the judge, or its reader, to look for."""
    texts = [row.description]
    if isinstance(check := row.check, Judged):
        texts += [check.rubric, check.passes, check.fails, *(e.output for e in check.examples if e.verdict == "pass")]
        # The text after a label is an answer too, whether the label is the author's or a loader's.
        texts += [text.partition(": ")[2] for text in (check.rubric, check.context)]
    return [passage for passage in map(Passage, dict.fromkeys(texts)) if len(passage.words) >= MIN_WORDS]


def _start_of_prompt(case: Case) -> Passage:
    """The first words of a case's prompt, without the list of input files that may follow it."""
    prompt = case.conversation.prompts[0].partition(INPUT_FILES_LABEL)[0]
    return Passage(" ".join(Passage(prompt).words[:PROMPT_WORDS]))


@dataclass
class AnswerKey:
    """What marks a file as holding a set's answers.

    Rows are often worded after the skill or a fixture, so quoting one answer is not enough on its own.
    """

    cases: dict[str, tuple[Passage, list[Passage]]]
    """For each scenario, the start of its prompt and its answers."""
    hidden_tests: frozenset[str]
    """The digests of the files that command checks lay over the workspace."""

    @classmethod
    def of(cls, suite: Suite) -> "AnswerKey":
        by_row = {row.name: answers_of(row) for row in suite.rows}
        cases = {}
        for case in suite.scenarios:
            if answers := [answer for row in suite.rows_for(case) for answer in by_row[row.name]]:
                cases[case.name] = _start_of_prompt(case), answers
        hidden = (blob for row in suite.rows for blob in row.files.values())
        return cls(cases, frozenset(blob.digest for blob in hidden if blob.size >= MIN_TEST_BYTES))

    def answered_by(self, name: str, text: Passage) -> str | None:
        """The scenario whose answer the file quotes, either beside its prompt or under a name like answers.md."""
        is_key = _is_named_like_a_key(name)
        for case, (prompt, answers) in self.cases.items():
            is_about_case = is_key or (len(prompt.words) > 2 and prompt.is_quoted_in(text))
            if is_about_case and any(answer.is_quoted_in(text) for answer in answers):
                return case
        return None


def without_answers(subject: Subject, key: AnswerKey) -> tuple[Subject, list[str]]:
    """The subject without the files that give answers away, and warnings. A file that SKILL.md names has to stay."""
    if subject.kind not in ("skill", "plugin"):
        return subject, []
    quoting = (
        name for name, text in searchable_texts(subject.files if key.cases else {}) if key.answered_by(name, text)
    )
    found = sorted({*quoting, *(name for name, blob in subject.files.items() if blob.digest in key.hidden_tests)})
    instructions = instructions_in(subject.files) if found else ""
    kept = [
        name for name in found if name.endswith("SKILL.md") or "scripts/" in name or is_mentioned(name, instructions)
    ]
    warnings = []
    if kept:
        warnings.append(
            f"The {subject.kind}'s own instructions quote this set's answers, which flatters it: {listed(kept)}. "
            "Test it on other examples than those it shows."
        )
    if removed := [name for name in found if name not in kept]:
        warnings.append(f"Not installed, as they quote this set's answers: {listed(removed)}. Move them into evals/.")
        files = {name: blob for name, blob in subject.files.items() if name not in removed}
        subject = subject.replace(files=files, digest=portable_digest(files))
    return subject, warnings
