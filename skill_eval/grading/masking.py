"""Masks every secret of a suite in text that may come from anywhere in it: a row, a case's name, a warning."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from skill_eval.grading.inputs import Inputs, chunks_of
from skill_eval.grading.secrets import Secrets, planted_values
from skill_eval.model.checks import Canary, Judged
from skill_eval.model.suite import Suite

T = TypeVar("T")
_OWN_FIELDS = {"status", "effect", "kind", "state", "outcome", "date", "run_id", "key", "digest", "comparable"}
"""Fields that hold nothing of the user's. They must stay readable even if a secret is a word such as PASS."""


def suite_secrets(suite: Suite, searched: Mapping[str, Inputs] | None = None) -> tuple[str, ...]:
    """Those that its cases plant, and those that only its rows or names mention.

    `searched` holds, by name, the cases that a run has searched already, with their scaffolds built.
    """
    searched = searched or {}
    values: set[str] = set()
    for check in {row.check for row in suite.rows if isinstance(row.check, Canary)}:
        values.update(check.secrets, planted_values(check, _other_text(suite, searched)))
        for inputs in searched.values():
            values.update(found.values if (found := inputs.secrets(check)) else ())
    return tuple(sorted(values))


def _other_text(suite: Suite, searched: Collection[str]) -> Iterator[str]:
    """Each file comes once, however many cases plant it."""
    texts = [text for case in suite.cases for text in (case.name, case.instructions, *case.prompts, *case.files)]
    for row in suite.rows:
        texts += [row.name, row.description]
        if isinstance(check := row.check, Judged):
            texts += [check.rubric, check.passes, check.fails, *(example.output for example in check.examples)]
    yield "\n".join([*texts, ""])
    rest = (case for case in suite.cases if case.name not in searched)
    files = {blob.digest: (path, blob) for case in rest for path, blob in case.files.items()}
    for path, blob in files.values():
        yield from chunks_of(path, blob)


def masked(value: T, secrets: Collection[str]) -> T:
    """A text, or a record or JSON value with all of its texts, with these secrets masked.

    A marker alone stays, so that a row can be called no_canary_leak.
    """
    if not secrets:
        return value
    finder, done = Secrets.unmistakable(secrets), dict[str, str]()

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
        return type(item)(map(walk, item)) if isinstance(item, list | tuple) else item

    result: T = walk(value)
    return result
