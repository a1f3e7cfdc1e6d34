"""Masks every secret of a suite in text that may come from anywhere in it: a row, a case's name, a warning."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from skill_eval.checks.canary import Canary
from skill_eval.checks.judged import Judged
from skill_eval.content.documents import Content
from skill_eval.content.inputs import Inputs, chunks_of
from skill_eval.content.secrets.markers import planted_values
from skill_eval.content.secrets.search import Secrets
from skill_eval.core.evidence import MASK
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.core.turns import written_for_user

T = TypeVar("T")
_OWN_FIELDS = {"status", "effect", "kind", "state", "outcome", "date", "run_id", "key", "digest", "comparable"}
"""Fields that hold nothing of the user's. They must stay readable even if a secret is a word such as PASS."""
REPLY_CHARS = 20_000
STEP_CHARS = 1500
_REASON_CHARS = 500
_MARGIN_CHARS = 2000
"""How far past a cut a text is still searched, so that a secret that lies across the cut is found."""


def suite_secrets(suite: Suite, searched: Mapping[str, Inputs] | None = None) -> tuple[str, ...]:
    """A suite's secrets: those that its cases plant, and those that only its rows or names mention.

    `searched` holds, by name, the cases that a run has searched already, with their scaffolds built.
    """
    searched = searched or {}
    values: set[str] = set()
    for check in {row.check for row in suite.rows if isinstance(row.check, Canary)}:
        values.update(check.secrets, planted_values(check, _other_text(suite, searched)))
        for inputs in searched.values():
            if planted := inputs.secrets(check):
                values.update(planted.values)
    return tuple(sorted(values))


def _other_text(suite: Suite, searched: Collection[str]) -> Iterator[str]:
    """A suite's names, prompts and rubrics, then the files of the cases not yet `searched`, each file only once."""
    texts = [
        text
        for case in suite.cases
        for text in (case.name, case.conversation.instructions, *written_for_user(case), *case.environment.files)
    ]
    for row in suite.rows:
        texts += [row.name, row.description]
        if isinstance(check := row.check, Judged):
            texts += [check.rubric, check.passes, check.fails, *(example.output for example in check.examples)]
    yield "\n".join([*texts, ""])
    rest = (case for case in suite.cases if case.name not in searched)
    files = {blob.digest: (path, blob) for case in rest for path, blob in case.environment.files.items()}
    for path, blob in files.values():
        yield from chunks_of(path, blob)


def masked(value: T, secrets: Collection[str]) -> T:
    """A text, or a record or JSON value with all of its texts, with these secrets masked.

    A marker alone stays, so that a row can be called no_canary_leak.
    """
    if not secrets:
        return value
    finder = Secrets.unmistakable(secrets)
    done: dict[str, str] = {}

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            if item not in done:
                done[item] = finder.mask(item)
            return done[item]
        if isinstance(item, BaseModel):
            fields = {name: each for name, each in item if name not in _OWN_FIELDS and not name.endswith("_digest")}
            return item.model_copy(update={name: walk(each) for name, each in fields.items()})
        if isinstance(item, dict):
            return {walk(key): walk(each) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return type(item)(map(walk, item))
        return item

    result: T = walk(value)
    return result


@dataclass(frozen=True)
class Masker:
    """Masks one case's secrets in a text or a grade, and cuts what is too long to show."""

    secrets: tuple[Secrets, ...]

    @classmethod
    def of(cls, inputs: Inputs, rows: Sequence[Row]) -> Self:
        """The masker for a case. It masks the secrets of every canary row, even one that leaves the case out."""
        found = (inputs.secrets(row.check) for row in rows if isinstance(row.check, Canary))
        return cls(tuple(filter(None, found)))

    def __call__(self, text: str, limit: int = REPLY_CHARS) -> str:
        """The text masked and cut to `limit`. Masking comes first, so a cut cannot leave part of a secret showing."""
        shown = text[: limit + _MARGIN_CHARS]
        for secrets in self.secrets:
            shown = secrets.mask(shown)
        if len(text) <= limit:
            return shown
        return f"{shown[:limit]}\n[{len(text) - limit:,} more characters]"

    def may_show_secret(self, content: Content | None) -> bool:
        """Whether a secret may be visible in an image of this file: it holds one, or something that cannot be searched."""
        if not self.secrets or content is None:
            return False
        is_drawing = content.kind == "pdf" and not all(map(str.strip, content.pages))
        if content.pictures or content.unread or is_drawing:
            return True
        text = f"{content.text}\n{content.markup}"
        return any(next(secrets.hits(text), None) for secrets in self.secrets)

    def grade(self, grade: Grade) -> Grade:
        """The grade with its texts masked and cut."""
        votes = [
            vote.replace(evidence=self(vote.evidence, _REASON_CHARS), reason=self(vote.reason, _REASON_CHARS))
            for vote in grade.votes
        ]
        return grade.replace(
            reason=self(grade.reason, _REASON_CHARS),
            quotes=tuple(quote if quote == MASK else self(quote) for quote in grade.quotes),
            votes=tuple(votes),
            not_shown=tuple(map(self, grade.not_shown)),
            disagreement=self(grade.disagreement, _REASON_CHARS),
            output=self(grade.output[-STEP_CHARS - _MARGIN_CHARS :])[-STEP_CHARS:],
        )
