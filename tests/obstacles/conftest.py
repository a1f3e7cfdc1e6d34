import os
import shutil

import pytest

from tests.support.obstructed import Author


@pytest.fixture
def author(tmp_path, monkeypatch):
    """Whatever this machine has installed, the author has only git."""
    made = Author(tmp_path.resolve())
    if os.name == "nt":
        pytest.skip("the author's PATH is made of links")
    (made.bin / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(made.bin))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH"):
        monkeypatch.delenv(name, raising=False)
    return made
