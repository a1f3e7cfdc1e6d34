"""A required program is shown with what it needs, and with nothing that holds the answers."""

import os

import pytest

from skill_eval.execution.programs import places_for

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it makes links and scripts")


@pytest.mark.parametrize(
    ("program", "places"),
    [
        ("project/.venv/bin/tool", ["project/.venv"]),
        ("project/node_modules/.bin/tool", ["project/node_modules"]),
        ("project/skills/terse/bin/tool", ["project/skills/terse/bin"]),
        ("project/skills/terse/tool", ["project/skills/terse/tool"]),
        ("project/skills/tool", ["project/skills/tool"]),
        ("project/.local/bin/tool", ["project/.local/bin", "project/.local/lib", "project/.local/share/tool"]),
    ],
)
def test_a_program_brings_its_installation_unless_that_shows_too_much(tmp_path, monkeypatch, program, places):
    for folder in ("project/.local/lib", "project/.local/share/tool", "project/skills/terse/evals"):
        (tmp_path / folder).mkdir(parents=True)
    (path := tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    monkeypatch.setenv("PATH", str(path.parent))
    private = [tmp_path / "project", tmp_path / "project/skills/terse/evals"]
    assert places_for(["tool"], private) == [tmp_path / place for place in places]


def test_links_and_the_interpreter_are_followed(tmp_path, monkeypatch):
    for name in ("links", "app/bin", "runtime/bin"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "runtime/bin/lang").touch(0o755)
    (tmp_path / "app/bin/tool").write_text("#!/usr/bin/env -S lang -x\n")
    (tmp_path / "app/bin/tool").chmod(0o755)
    (tmp_path / "links/tool").symlink_to("../app/bin/tool")
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / name) for name in ("links", "runtime/bin")))
    assert places_for(["tool"], [tmp_path]) == [tmp_path / name for name in ("app", "links", "runtime")]


def test_a_copied_python_brings_its_original(tmp_path, monkeypatch):
    for name in ("venv", "base"):
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin/python3").touch(0o755)
    (tmp_path / "venv/pyvenv.cfg").write_text(f"home = {tmp_path}/base/bin\n")
    monkeypatch.setenv("PATH", str(tmp_path / "venv/bin"))
    assert places_for(["python3"], [tmp_path]) == [tmp_path / "base", tmp_path / "venv"]
