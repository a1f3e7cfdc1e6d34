"""The check on an answer's length, in any script."""

import math
import re
from statistics import fmean
from typing import Annotated, Literal, Self

import regex
from pydantic import Field, model_validator

from skill_eval.checks.context import GradingContext
from skill_eval.core.check import CheckRecord, Count
from skill_eval.core.grade import Grade

LETTERS_PER_WORD = 3
"""For scripts that put no space between words. Vowel signs and tone marks that sit on a letter are not counted."""
_ONE_WORD_EACH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Bopomofo}]")
_UNSPACED_RUN = regex.compile(r"[\p{Line_Break=Complex_Context}\p{Javanese}\p{Balinese}\p{Buginese}]+")
_LETTER = regex.compile(r"\p{L}")
# The zero-width space, Tibetan's syllable mark and Ethiopic's word space. Then a dash or a comma with no space after it.
_OTHER_SPACES = re.compile(r"[\u200b\u0f0b\u1361\u2014]|(?<=[^\W\d]),(?=[^\W\d])")
_LINK_TARGET = re.compile(r"\]\([^()\s]{0,2000}\)")


class Words(CheckRecord):
    type: Literal["words"]
    min: Count | None = None
    max: Count | None = None
    max_ratio: Annotated[float, Field(gt=0)] | None = None
    """A share of the control's mean length in the same scenario."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.min and self.max is None and self.max_ratio is None:
            raise ValueError("give 'max', 'min' or 'max_ratio'")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass; swap them")
        return self


def count_words(text: str) -> int:
    """The number of words that a reader sees, so markup and link targets are left out.

    In Chinese and Japanese each character counts as one. In Thai, Lao, Khmer and Burmese it is an estimate.
    """
    text = _LINK_TARGET.sub("]", text)
    estimated = sum(math.ceil(len(_LETTER.findall(run)) / LETTERS_PER_WORD) for run in _UNSPACED_RUN.findall(text))
    spaced = _OTHER_SPACES.sub(" ", _ONE_WORD_EACH.sub(r" \g<0> ", _UNSPACED_RUN.sub(" ", text)))
    return estimated + sum(any(map(str.isalnum, word)) for word in spaced.split())


def grade_words(check: Words, context: GradingContext) -> Grade:
    transcript = context.transcript
    # A reply that ran into the model's own limit is the answer as far as it got.
    count = count_words(transcript.last_message if transcript.status == "output_limit" else transcript.answer)
    limits = [] if check.max is None else [float(check.max)]
    if check.max_ratio is not None:
        if not context.controls:
            return Grade(status="unknown", reason="No control trial gave an answer to compare the length with.")
        limits.append(round(check.max_ratio * fmean(count_words(control.answer) for control in context.controls), 6))
    bounds = [f"at least {check.min}"] if check.min else []
    if limits:
        bounds.append(f"at most {int(min(limits))}")
    too_long = any(count > limit for limit in limits)
    reason = f"{count} word{'' if count == 1 else 's'}; {' and '.join(bounds)} wanted."
    return Grade.of(count >= (check.min or 0) and not too_long, reason, witnessed=too_long)
