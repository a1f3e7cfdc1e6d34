"""No fixture file vanishes without a word."""

import json
import shlex

import pytest

from skill_eval.core.files import Blob
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.folders import missing_git_rules
from skill_eval.system.snapshot import snapshot
from tests.support.project import SKILL, scenarios

EVALS = "skills/terse/evals"
OLD_RULES = "report.html\npartial/\nlocal/\n"


def loaded(project, *names, files="app"):
    project.make(scenarios("a", setup=f"files: [{files}]"))
    for name in names:
        project.write(f"{EVALS}/{name}", name)
    return reloaded(project.skill)


def reloaded(skill):
    suite = load_suite(locate(skill))
    return sorted(suite.cases[0].environment.files), "\n".join(suite.warnings)


def test_names_like_temporary_files_are_planted_and_caches_only_when_tracked(project):
    names = ["#a#", "4913", "a.tmp", "b.tmp.json", "notes~"]
    assert loaded(project, "app/__pycache__/a.pyc", *(f"app/{name}" for name in names)) == (names, "")
    project.commit()
    with snapshot(project.root) as index:
        assert reloaded(index.export("skills/terse")) == reloaded(project.skill)
    assert "__pycache__/a.pyc" in reloaded(project.skill)[0]


@pytest.mark.parametrize("committed", [False, True])
def test_ignored_files_stay_out_until_the_printed_command_is_run(project, committed):
    project.write(".gitignore", "*.log\n.env\n")
    loaded(project, "app/a.py")
    if committed:
        project.commit()
    planted, warning = loaded(project, "app/.env", "app/my logs/[1].log")
    assert planted == ["a.py"] and "Not planted, because git ignores them: app/.env and app/my logs/[1].log." in warning
    project.git("-C", "skills", *shlex.split(warning.partition("track them: git ")[2]))
    assert reloaded(project.skill) == ([".env", "a.py", "my logs/[1].log"], "")


@pytest.mark.parametrize(
    ("rule", "files", "planted"),
    [
        ("*.log", "app, app/deep/build.log", ["a.py", "build.log"]),
        ("app/", "app", ["a.py", "deep/build.log"]),
        ("app/", "app/deep", ["build.log"]),
    ],
)
def test_what_the_set_names_is_planted_though_a_clone_would_lack_it(project, rule, files, planted):
    project.write(".gitignore", rule)
    found, warning = loaded(project, "app/a.py", "app/deep/build.log", files=files)
    assert found == planted and "a teammate's clone would lack them: app/" in warning
    assert "Not planted" not in warning


def test_our_own_old_ignore_rules_hide_nothing_and_are_anchored(project):
    rules = project.write(f"{EVALS}/.gitignore", f"*.log\n{OLD_RULES}".replace("\n", "\r\n"))
    names = ["a.py", "local/a.py", "partial/b", "report.html"]
    planted, warning = loaded(project, "app/local/a.log", *(f"app/{name}" for name in names))
    assert planted == names and "clone would lack them: app/local/, app/partial/ and app/report.html" in warning
    rules.write_bytes(missing_git_rules(project.evals)[rules])
    assert rules.read_bytes() == b"*.log\r\n/report.html\r\n/partial/\r\n/local/\r\n"
    assert rules not in missing_git_rules(project.evals)
    planted, warning = reloaded(project.skill)
    assert planted == names and "lack" not in warning


def test_an_empty_folder_and_a_nested_repository_are_named(project):
    (project.evals / "app/out").mkdir(parents=True)
    assert "app/.git/ and app/out/" in loaded(project, "app/a.py", "app/.git/HEAD")[1]


def test_what_is_left_out_of_the_skill_is_named(project):
    project.write(".gitignore", "*.env\n__pycache__\n")
    for name in ("my.env", "template.tmp", "__pycache__/a.pyc"):
        project.write(f"skills/terse/{name}", "")
    project.commit()
    warning = loaded(project, "app/a.py")[1]
    assert "git ignores them: my.env." in warning and "temporary files: template.tmp." in warning


def test_a_fixture_that_cases_share_is_read_once(project, monkeypatch):
    read, from_file = [], Blob.from_file
    monkeypatch.setattr(Blob, "from_file", lambda path: read.append(path.name) or from_file(path))
    project.write("skills/terse/SKILL.md", SKILL)
    project.write(f"{EVALS}/app/a.tmp", "")
    cases = [{"prompt": f"Task {number}", "files": ["evals/app"], "expectations": ["E"]} for number in range(5)]
    project.write(f"{EVALS}/evals.json", json.dumps(cases))
    assert all(list(case.environment.files) == ["evals/app/a.tmp"] for case in load_suite(locate(project.skill)).cases)
    assert read.count("a.tmp") == 1
