"""The trigger grid in a terminal."""

import shutil
from collections.abc import Sequence
from string import ascii_uppercase

from rich.cells import cell_len

from skill_eval.cli.console import say, say_status
from skill_eval.core.text import one_line
from skill_eval.core.trigger_grid import GridRow, TriggerGrid
from skill_eval.core.wording import count
from skill_eval.report import trigger_grid as words

_WIDEST_NAME = 26
"""A longer name gets a line to itself."""
_GAP = "  "
_Column = list[str]
"""A heading, and then one cell for each row."""


def print_grid(grid: TriggerGrid, err: bool) -> None:
    say(f"\n{words.TITLE}", bold=True, err=err)
    say(words.summary(grid), err=err)
    if grid.confusions:
        say(err=err)
    for confusion in grid.confusions[: words.MOST_CONFUSIONS]:
        say(f"{confusion.rank}. {words.confusion_sentence(confusion)}", err=err)
        say(f"   For {words.example(confusion)}", err=err)
    if rest := grid.confusions[words.MOST_CONFUSIONS :]:
        say(f"And {len(rest)} more. The page that `skill-eval report` writes has them all.", err=err)
    if words.shown_rows(grid):
        say(err=err)
        for line in grid_lines(grid, shutil.get_terminal_size().columns):
            say(line, err=err)
        say(words.LEGEND, err=err)
    if sentence := words.clean_rows_sentence(grid):
        say(sentence, err=err)
    for sentence in (*words.cut_sentences(grid), *words.caveats(grid)):
        say_status("WARN", sentence, err=err)
    for sentence in words.gap_sentences(grid):
        say_status("NOTE", sentence, err=err)


def grid_lines(grid: TriggerGrid, width: int) -> list[str]:
    """The table. Other skills head their columns by name if all fit. If not, the worst get letters and a key."""
    rows = words.shown_rows(grid)
    names = ["prompts of", *(one_line(row.owner) for row in rows)]
    name_width = max(cell_len(name) for name in names if cell_len(name) <= _WIDEST_NAME)
    left, right = _own_columns(rows), [["false", *map(words.false_fires, rows)]]
    room = width - name_width - _width_of([*left, *right])
    rivals = [[one_line(each.skill), *(_cell(row.loads_of(each.skill)) for row in rows)] for each in grid.columns]
    headings = [heading for heading, *_ in rivals]
    if has_letters := _width_of(rivals) > room:
        rivals, headings = _lettered(grid, rivals, room)
    lines = _laid_out(names, name_width, [*left, *rivals, *right])
    for heading, column in zip(headings, grid.columns, strict=False):
        note = f" ({words.origin(column)})" if words.origin(column) else ""
        if has_letters:
            lines.append(f"  {heading} is {column.skill}{note}")
        elif note:
            lines.append(f"  {column.skill}{note}")
    if hidden := len(grid.columns) - len(headings):
        lines.append(f"  rest is the sum for {count(hidden, 'further skill')}")
    return lines


def _own_columns(rows: Sequence[GridRow]) -> list[_Column]:
    columns = [
        ["trials", *(str(row.trials) for row in rows)],
        ["itself", *(str(row.own) if row.trials > row.lost else "n/a" for row in rows)],
        ["none", *(_cell(row.none) for row in rows)],
    ]
    if any(row.lost for row in rows):
        columns.append(["lost", *(_cell(row.lost) for row in rows)])
    return columns


def _lettered(grid: TriggerGrid, rivals: Sequence[_Column], room: int) -> tuple[list[_Column], list[str]]:
    """As many columns as fit under letters, and one for the rest; and the letters."""
    lettered = [[letter, *cells] for letter, (_, *cells) in zip(ascii_uppercase, rivals, strict=False)]
    while True:
        hidden = [column.skill for column in grid.columns[len(lettered) :]]
        rest = ["rest", *(_cell(sum(row.loads_of(skill) or 0 for skill in hidden)) for row in words.shown_rows(grid))]
        columns = [*lettered, rest] if hidden else lettered
        if len(lettered) <= 1 or _width_of(columns) <= room:
            return columns, [letter for letter, *_ in lettered]
        lettered = lettered[:-1]


def _laid_out(names: Sequence[str], name_width: int, columns: Sequence[_Column]) -> list[str]:
    lines, widths = [], [max(map(cell_len, column)) for column in columns]
    for name, *cells in zip(names, *columns, strict=True):
        numbers = "".join(_GAP + " " * (size - cell_len(cell)) + cell for cell, size in zip(cells, widths, strict=True))
        if cell_len(name) > name_width:
            lines += [name, " " * name_width + numbers]
        else:
            lines.append(name + " " * (name_width - cell_len(name)) + numbers)
    return lines


def _width_of(columns: Sequence[_Column]) -> int:
    return sum(len(_GAP) + max(map(cell_len, column)) for column in columns)


def _cell(trials: int | None) -> str:
    if trials is None:
        return "-"
    return str(trials) if trials else "."
