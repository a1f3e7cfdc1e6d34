"""How alike two texts are, by their words. It only ever chooses between scenarios, and decides no grade."""

import re
from itertools import islice

from skill_eval.core.case import Case

MAX_FILES = 20
MAX_FILE_BYTES = 100_000


def plain(text: str) -> str:
    """A text without the case, spacing and closing full stop that two copies of it may differ in."""
    return " ".join(text.replace("’", "'").casefold().split()).rstrip(".")


def words_in(text: str) -> set[str]:
    """A text's words, without the short ones that most texts have."""
    return set(re.findall(r"\w{4,}", text.casefold()))


def scenario_words(case: Case) -> set[str]:
    """The words of a scenario's name, prompts and first small files."""
    small = (blob for blob in case.environment.files.values() if blob.kind != "folder" and blob.size <= MAX_FILE_BYTES)
    files = (blob.read().decode(errors="ignore") for blob in islice(small, MAX_FILES))
    return words_in("\n".join([case.name, *case.conversation.prompts, *files]))


def share_found(words: set[str], among: set[str]) -> float:
    """The share of these words that the others have too."""
    return len(words & among) / len(words) if words else 0
