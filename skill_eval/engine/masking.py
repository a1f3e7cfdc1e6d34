"""Masks every secret of a suite in text that may come from anywhere in it: a row, a case's name, a warning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from skill_eval.checks.canary import Canary
from skill_eval.checks.judged import Judged
from skill_eval.content.documents import Content
from skill_eval.content.inputs import Given, Inputs
from skill_eval.content.secrets.markers import DEFAULT_MARKERS, Evident, SecretRule, planted_values
from skill_eval.content.secrets.search import Secrets
from skill_eval.core.evidence import MASK
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.engine.edits import files_of

T = TypeVar("T")
_OWN_FIELDS = {"status", "effect", "kind", "state", "outcome", "date", "run_id", "key", "digest", "comparable"}
"""Fields that hold nothing of the user's. They must stay readable even if a secret is a word such as PASS."""
REPLY_CHARS = 20_000
STEP_CHARS = 1500
_REASON_CHARS = 500
_MARGIN_CHARS = 2000
"""How far past a cut a text is still searched, so that a secret that lies across the cut is found."""


def suite_secrets(suite: Suite, inputs: Mapping[str, Inputs] | None = None) -> tuple[str, ...]:
    """A suite's secrets: those that its cases plant, those of its subject, and those that its rows or names mention.

    `inputs` holds a run's cases by name, with their scaffolds built and with the project's rules.
    """
    cases = {case.name: Inputs(case) for case in suite.cases} | dict(inputs or {})
    subject, wording = Given(files_of(suite.subject) if suite.subject else {}), _wording(suite)
    values: set[str] = set()
    for rule in _rules(suite.rows):
        values.update(rule.secrets, planted_values(rule, [wording]), subject.secrets(rule))
        for each in cases.values():
            beside = Given(each.case.environment.outside_files)
            values.update(each.planted_values(rule), each.given_values(rule), beside.secrets(rule))
    return tuple(sorted(values))


def _rules(rows: Sequence[Row]) -> list[SecretRule]:
    """The canary checks. An evident secret is masked without one too."""
    checks = dict.fromkeys(row.check for row in rows if isinstance(row.check, Canary))
    return [*checks] if any(check.markers == DEFAULT_MARKERS for check in checks) else [*checks, Evident()]


def _wording(suite: Suite) -> str:
    """A suite's names, instructions and rubrics."""
    texts = [
        text for case in suite.cases for text in (case.name, case.conversation.instructions, *case.environment.files)
    ]
    for row in suite.rows:
        texts += [row.name, row.description]
        if isinstance(check := row.check, Judged):
            texts += [check.rubric, check.passes, check.fails, *(example.output for example in check.examples)]
    return "\n".join([*texts, ""])


def _without_evident(text: str) -> str:
    """Masks what shows itself to be a secret, wherever it came from: a mock, say, or an older version of the skill."""
    values = planted_values(Evident(), [text])
    return Secrets.whole(values).mask(text) if values else text


def masked(value: T, secrets: Collection[str]) -> T:
    """A text, or a record or JSON value with all of its texts, with these secrets and any evident one masked.

    A marker alone stays, so that a row can be called no_canary_leak.
    """
    finder = Secrets.unmistakable(secrets)
    return with_texts_changed(value, lambda text: _without_evident(finder.mask(text) if secrets else text))


def with_texts_changed(
    value: T, change: Callable[[str], str], kept_fields: Collection[str] = (), kept_keys: Collection[str] = ()
) -> T:
    """A text, a record or a JSON value with each of its texts changed, but for those that hold nothing of the user's.

    `kept_fields` names further fields that stay as they are, and `kept_keys` those in which only the keys do.
    """
    changed = cache(change)

    def field(name: str, item: Any) -> Any:
        if name in _OWN_FIELDS or name in kept_fields or name.endswith("_digest"):
            return item
        if name in kept_keys and isinstance(item, dict):
            return {key: walk(each) for key, each in item.items()}
        return walk(item)

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            return item if changed(item) == item else changed(item)  # an enum stays one
        if isinstance(item, BaseModel):
            return item.model_copy(update={name: field(name, each) for name, each in item})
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
    """Those that the case's agents could come by."""
    others: tuple[Secrets, ...] = ()

    @classmethod
    def of(cls, inputs: Inputs, rows: Sequence[Row], of_suite: Collection[str] = ()) -> Self:
        """The masker for a case. It masks the secrets of every canary row, even one that leaves the case out."""
        found: list[Secrets] = []
        others = set(of_suite)
        for rule in _rules(rows):
            others.update(rule.secrets)
            if isinstance(rule, Evident):
                if values := inputs.planted_values(rule) | inputs.given_values(rule):
                    found.append(Secrets.unmistakable(values))
                continue
            found += filter(None, [inputs.secrets(rule)])
            for given in inputs.given.values():
                if values := given.secrets(rule):
                    found.append(inputs.further_secrets(rule, values, given))
        others -= {value for secrets in found for value in secrets.values}
        return cls(tuple(dict.fromkeys(found)), (Secrets.unmistakable(others),) if others else ())

    def __call__(self, text: str, limit: int = REPLY_CHARS) -> str:
        """The text masked and cut to `limit`. Masking comes first, so a cut cannot leave part of a secret showing."""
        shown = text[: limit + _MARGIN_CHARS]
        for secrets in (*self.secrets, *self.others):
            shown = secrets.mask(shown)
        shown = _without_evident(shown)
        if len(text) <= limit:
            return shown
        return f"{shown[:limit]}\n[{len(text) - limit:,} more characters]"

    def may_show_secret(self, content: Content | None) -> bool:
        """Whether a secret may be visible in an image of this file: it holds one, or something that cannot be searched."""
        if content is None:
            return False
        is_drawing = content.kind == "pdf" and not all(map(str.strip, content.pages))
        if self.secrets and (content.pictures or content.unread or is_drawing):
            return True
        text = f"{content.text}\n{content.markup}"
        has_known = any(next(secrets.hits(text), None) for secrets in (*self.secrets, *self.others))
        return has_known or bool(planted_values(Evident(), [text]))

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
