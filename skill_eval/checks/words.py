"""The `words` check: an answer's length, in any script."""

import math
import re
from statistics import fmean
from typing import Annotated, Literal, Self

import regex
from pydantic import Field, model_validator

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.core.check import RULE, Count
from skill_eval.core.grade import Grade

LETTERS_PER_WORD = 3
"""A word's assumed length in scripts without spaces. Vowel signs and tone marks that sit on a letter are not counted."""
_ONE_WORD_EACH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Bopomofo}]")
_UNSPACED_RUN = regex.compile(r"[\p{Line_Break=Complex_Context}\p{Javanese}\p{Balinese}\p{Buginese}]+")
_LETTER = regex.compile(r"\p{L}")
# The zero-width space, Tibetan's syllable mark and Ethiopic's word space. Then a dash or a comma with no space after it.
_OTHER_SPACES = re.compile(r"[\u200b\u0f0b\u1361\u2014]|(?<=[^\W\d]),(?=[^\W\d])")
_LINK_TARGET = re.compile(r"\]\([^()\s]{0,2000}\)")


class Words(Check):
    """Passes when the number of words in the answer is within the limits."""

    type: Literal["words"]
    min: Count | None = None
    max: Count | None = None
    max_ratio: Annotated[float, Field(gt=0)] | None = None
    """The most words, as a share of the control's mean length in the same scenario."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.min and self.max is None and self.max_ratio is None:
            raise ValueError("give 'max', 'min' or 'max_ratio'")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass; swap them")
        return self

    def wanted(self) -> dict[str, str]:
        limits = [f"at least {self.min} words"] if self.min else []
        if self.max is not None:
            limits.append(f"at most {self.max} words")
        if self.max_ratio is not None:
            limits.append(f"at most {self.max_ratio:g} times as many words as without the skill")
        return {RULE: f"The answer has {' and '.join(limits)}."}

    def grade(self, context: GradingContext) -> Grade:
        transcript = context.transcript
        # A reply that ran into the model's own limit is the answer as far as it got.
        count = count_words(transcript.last_message if transcript.status == "output_limit" else transcript.answer)
        upper_limits = []
        if self.max is not None:
            upper_limits.append(float(self.max))
        if self.max_ratio is not None:
            if not context.controls:
                return Grade(
                    status="unknown", reason="No trial without the skill gave an answer to compare the length with."
                )
            control_mean = fmean(count_words(control.answer) for control in context.controls)
            upper_limits.append(round(self.max_ratio * control_mean, 6))
        wanted = []
        if self.min:
            wanted.append(f"at least {self.min}")
        if upper_limits:
            wanted.append(f"at most {int(min(upper_limits))}")
        too_short = count < (self.min or 0)
        too_long = any(count > limit for limit in upper_limits)
        noun = "word" if count == 1 else "words"
        reason = f"{count} {noun}; {' and '.join(wanted)} wanted."
        return Grade.of(not too_short and not too_long, reason, witnessed=too_long)

    def needs_answer(self, context: GradingContext) -> bool:
        return True


def count_words(text: str) -> int:
    """The number of words that a reader sees, so markup and link targets are left out.

    In Chinese and Japanese each character counts as one. In Thai, Lao, Khmer and Burmese it is an estimate.
    """
    text = _LINK_TARGET.sub("]", text)
    estimated = sum(math.ceil(len(_LETTER.findall(run)) / LETTERS_PER_WORD) for run in _UNSPACED_RUN.findall(text))
    spaced = _OTHER_SPACES.sub(" ", _ONE_WORD_EACH.sub(r" \g<0> ", _UNSPACED_RUN.sub(" ", text)))
    return estimated + sum(1 for word in spaced.split() if any(map(str.isalnum, word)))
