"""Takes an example out of the manual, so that the code which a reader copies is the code that is tested."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs/code.md"


def example_module(path):
    """The code block of docs/code.md whose first line names this path."""
    return re.search(rf"```python\n# {re.escape(path)}\n(.*?)```", _PAGE.read_text("utf-8"), re.DOTALL)[1]
