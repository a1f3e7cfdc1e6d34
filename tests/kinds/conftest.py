import shutil

import pytest

from tests.support.project import Project
from tests.support.reviews import make_example
from tests.support.server import Server


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    with Server() as unused:
        return make_example(Project(tmp_path_factory.mktemp("example").resolve(), unused)).root


@pytest.fixture
def shop(project, example, monkeypatch):
    """A copy of the example project, as the current folder. Its commands share the test's store."""
    project.root = project.root.with_name("shop")
    shutil.copytree(example, project.root)
    project.env |= dict.fromkeys(("GITHUB_API_URL", "GITHUB_SERVER_URL"), "http://127.0.0.1:9")
    project.env["SKILL_EVAL_CACHE"] = str(project.home / "cache")
    for name in ("GITHUB_API_URL", "GITHUB_SERVER_URL", "SKILL_EVAL_CACHE"):
        monkeypatch.setenv(name, project.env[name])
    monkeypatch.chdir(project.root)
    return project
