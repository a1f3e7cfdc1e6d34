"""Chooses which of a case's planted files the judge is shown, within a fixed share of its prompt."""

from collections.abc import Collection
from typing import NamedTuple

from skill_eval.content.inputs import Inputs
from skill_eval.core.wording import count
from skill_eval.judge.bulk_files import BulkFiles, describe_groups, is_ignore_file

MAX_INPUT_CHARS = 200_000
TAG_CHARS = 100
"""About how many characters a file's tags and path add to its text in a prompt."""


class ShownInputs(NamedTuple):
    texts: dict[str, str]
    """The text to show by path, in the order to show it."""
    cut: list[str]
    """The paths of the files whose end is not shown."""
    left_out: list[str]
    """What is not shown at all, in words."""


def inputs_to_show(inputs: Inputs, changed: Collection[str]) -> ShownInputs:
    """The planted files that fit in the judge's prompt, and what does not fit.

    The room goes first to files that the task names or the agent `changed`, and within those to the small ones.
    """
    files = inputs.case.environment.files
    task = "\n".join(inputs.case.conversation.prompts)
    bulk = BulkFiles(task, {path: blob.text() for path, blob in files.items() if is_ignore_file(path)})
    sizes = {path: blob.size + TAG_CHARS for path, blob in files.items() if path not in changed}
    groups = bulk.groups_left_out(sizes, MAX_INPUT_CHARS)
    hidden = {path for paths in groups.values() for path in paths}
    is_background = {path: path not in changed and path not in task for path in files if path not in hidden}

    texts, cut, skipped = {}, [], 0
    room = MAX_INPUT_CHARS
    for path in sorted(is_background, key=lambda path: (is_background[path], files[path].size, path)):
        if room <= 0:
            skipped += 1
            continue
        text = inputs.readable(path, limit=4 * MAX_INPUT_CHARS + 4)  # a character takes at most four bytes
        if len(text) > room:
            text = f"{text[:room]}\n(the rest is not shown)"
            cut.append(path)
        texts[path] = text
        room -= len(text) + TAG_CHARS

    left_out = describe_groups(groups)
    if skipped:
        left_out.insert(0, count(skipped, "more file"))
    order = sorted(texts, key=lambda path: (is_background[path], path))
    return ShownInputs({path: texts[path] for path in order}, cut, left_out)
