"""An edit selects the skills that it reaches, and no others."""

import json
import subprocess
from unittest.mock import Mock, patch

import pytest

from skill_eval.core.keys import companion_digests, rule_digests
from skill_eval.core.settings import Settings
from skill_eval.project.changes import changed_since
from skill_eval.project.inputs import Inputs
from skill_eval.project.inventory import Inventory
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.catalogue import listed_skills, write_catalogue
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.precommit import staged_skills, with_staged_surroundings
from tests.support.layouts import link, write_plugin, write_set, write_skill
from tests.support.measured import measured
from tests.support.reach import reached_paths

WITH_RULES = ["apart", "caller", "linker", "needy", "reader"]


@pytest.fixture
def repository(project, monkeypatch):
    monkeypatch.chdir(project.root)
    write_skill(project, "skills/linker", "Follow [the list](../../shared/list.md).")
    write_skill(project, "skills/caller", "First use the `helper` skill.")
    for name in ("helper", "listed", "needy", "reader"):
        write_skill(project, f"skills/{name}")
    write_skill(project, "plugins/a/skills/apart")
    write_skill(project, "plugins/b/skills/greet")
    write_plugin(project, "plugins/b")
    for name in ("linker", "caller"):
        write_set(project, f"skills/{name}/evals")
    setup = 'python: ../../../needs/a.txt\nskills: [listed]\nrun: sh "$SKILL_EVAL_SET/../../../tools/make.sh"'
    write_set(project, "skills/needy/evals", setup=setup)
    write_set(project, "skill-evals/apart")
    write_set(project, "plugins/b/evals", "plugin")
    case = {"prompt": "Hi.", "expectations": ["Greets."], "files": ["data/a.csv"]}
    project.write("evaluations/reader.json", json.dumps({"evals": [case]}))
    project.write("AGENTS.md", "See @docs/style.md")
    link(project, "CLAUDE.md", "AGENTS.md")
    project.write("shared/list.md", "See [more](more.md).")
    project.write("needs/a.txt", "-r b.txt\n")
    for name in ("docs/style.md", "shared/more.md", "shared/unused.md", "needs/b.txt", "tools/make.sh", "data/a.csv"):
        project.write(name, "text\n")
    project.commit()
    return project


def selected(has_rules=True):
    return sorted(target.name for target in changed_since("main", has_rules))


def test_each_edit_and_each_deletion_selects_what_it_reaches(repository):
    reaches = {
        "AGENTS.md": WITH_RULES,
        "docs/style.md": WITH_RULES,
        "shared/list.md": ["linker"],
        "shared/more.md": ["linker"],
        "shared/unused.md": [],
        "skills/helper/SKILL.md": ["caller"],
        "skills/listed/SKILL.md": ["needy"],
        "needs/b.txt": ["needy"],
        "tools/make.sh": ["needy"],
        "data/a.csv": ["reader"],
        "skill-evals/apart/scenarios.md": ["apart"],
        "plugins/b/evals/one/graders/a.md": ["b"],
    }
    for name, expected in reaches.items():
        path = repository.root / name
        before = path.read_bytes()
        path.write_bytes(before + b"\nmore\n")
        assert selected() == expected, name
        path.unlink()
        assert selected() == expected, f"{name}, deleted"
        path.write_bytes(before)
    repository.write(".claude/rules/new.md", "A rule.")
    assert (selected(), selected(has_rules=False)) == (WITH_RULES, [])


def test_selection_follows_the_same_files_that_a_run_brings_along(repository):
    inputs = Inputs(Inventory(repository.root))
    for target in map(locate, ("linker", "caller")):
        outside = {path for path in inputs.shared(target) if not path.is_relative_to(target.subject)}
        assert outside and outside == reached_paths(target.subject, repository.root)


def record(name, **changes):
    """Writes results.json as a run of the working tree would."""
    suite, results = load_suite(locate(name)), measured(lambda *_: {"concise": 1})
    shared = make_plan(suite, Settings.of()).shared
    digests = {
        "rules": rule_digests(shared.rules),
        "companions": companion_digests(suite.subject, shared.listed_skills),
    }
    cases = [results.technical.cases[0].replace(name=case.name) for case in suite.scenarios]
    scope = results.technical.scope.replace(skill_digest=suite.subject.digest, set_digest=suite.digest)
    scope = scope.replace(**{"executables": suite.executables, **digests, **changes})
    suite.folder.mkdir(exist_ok=True)
    results = results.replace(verdict=results.verdict.replace(status="PASS"))
    (suite.folder / "results.json").write_text(
        results.replace(technical=results.technical.replace(scope=scope, cases=cases)).model_dump_json()
    )


def problems(project):
    names = project.git("diff", "--cached", "--name-only").out.splitlines()
    with staged_skills((project.root, {}), names) as skills:
        return {skill.folder.name: skill.problem for skill in skills if skill.problem}


def test_staged_rules_and_sets_kept_apart_make_results_stale(repository):
    project = repository
    for name in ("apart", "needy", "reader"):
        record(name)
    record("linker", has_rules=False)
    record("caller", rules=None)
    project.commit()
    project.write("docs/style.md", "edited")
    project.write("needs/b.txt", "edited")
    project.write("data/a.csv", "edited")
    project.git("add", "needs", "data")
    stale_set = "the staged results.json is stale: the eval set changed after it was measured."
    assert problems(project) == {"needy": stale_set, "reader": stale_set}
    project.git("checkout", "HEAD", "needs", "data")
    project.git("add", "docs")
    project.write("docs/style.md", "text\n")
    stale_rule = "the staged results.json is stale: docs/style.md changed after it was measured."
    assert problems(project) == dict.fromkeys(("apart", "caller", "needy", "reader"), stale_rule)
    project.git("rm", "-f", "docs/style.md")
    assert problems(project)["apart"] == stale_rule


def stale_in_catalogue(project):
    entries = write_catalogue(listed_skills([locate(name) for name in WITH_RULES]), project.root.parent / "index.html")
    return {entry.name: entry.note for entry in entries if entry.note}


@pytest.mark.parametrize(
    ("edited", "named", "stale"),
    [
        ("skills/helper/SKILL.md", "skills/helper", ["caller"]),
        ("shared/unused.md", "skills/helper", ["caller"]),
        ("skills/listed/SKILL.md", "skills/listed", ["needy"]),
        ("docs/style.md", "docs/style.md", WITH_RULES),
    ],
)
def test_an_edit_around_a_skill_makes_its_results_stale_in_the_hook_and_the_catalogue(repository, edited, named, stale):
    project = repository
    write_skill(project, "skills/helper", "Read ../../shared/unused.md.")
    for name in WITH_RULES:
        record(name)
    project.commit()
    path, why = project.root / edited, f"{named} changed after it was measured."
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    project.git("add", edited)
    assert problems(project) == stale_in_catalogue(project) == {}
    for change in (lambda: path.write_bytes(path.read_bytes() + b"More."), path.unlink):
        change()
        project.git("add", edited)
        assert problems(project) == dict.fromkeys(stale, f"the staged results.json is stale: {why}")
        assert stale_in_catalogue(project) == dict.fromkeys(stale, f"Stale: {why}")


def test_a_called_skill_is_not_compared_if_the_results_or_git_lack_it(repository):
    project = repository
    record("caller", companions=None)
    record("needy")
    project.git("rm", "-r", "--cached", "skills/listed")
    project.write(".gitignore", "skills/listed")
    project.commit()
    write_skill(project, "skills/helper", "Edited.")
    project.git("add", "skills/helper")
    with staged_skills((project.root, {}), ["skills/helper/SKILL.md", "skills/needy/SKILL.md"]) as skills:
        assert {skill.folder.name: skill.problem for skill in skills} == {"caller": None, "needy": None}


def test_the_hook_measures_with_a_listed_skill_as_it_is_staged(repository):
    write_skill(repository, "skills/listed", "Staged.")
    repository.git("add", "skills")
    write_skill(repository, "skills/listed", "Not staged.")
    with staged_skills((repository.root, {}), ["skills/listed/SKILL.md"]) as [skill]:
        plan = with_staged_surroundings(make_plan(skill.suite, Settings.of()), skill.surroundings)
        [[companion]] = plan.shared.listed_skills.values()
        assert "Staged." in companion.files[".claude/skills/listed/SKILL.md"].text()


def test_skills_in_one_folder_are_each_offered_the_commands_of_their_own_plugin(project, monkeypatch):
    monkeypatch.chdir(project.root)
    entries = [{"name": "kit", "source": "./", "skills": ["./skills/second"]}]
    project.write(".claude-plugin/marketplace.json", json.dumps({"plugins": entries}))
    project.write("commands/ship.md", "Ship it.")
    for name in ("first", "second"):
        write_skill(project, f"skills/{name}", "Then run /ship.")
        write_set(project, f"skills/{name}/evals")
    project.commit()
    project.write("commands/ship.md", "Edited.")
    assert [target.name for target in changed_since("HEAD")] == ["second"]


def test_the_hook_calls_git_no_more_often_for_more_skills(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("shared/list.md", "A list.")
    counts = []
    for size in (2, 6):
        for number in range(size):
            write_skill(project, f"skills/skill-{number}", "Follow ../../shared/list.md.")
            write_set(project, f"skills/skill-{number}/evals")
        project.commit()
        for path in ("skills/skill-0/SKILL.md", "CLAUDE.md"):
            spy = Mock(wraps=subprocess.run)
            with patch("subprocess.run", spy), staged_skills((project.root, {}), [path]) as skills:
                assert len(skills) == (size if path == "CLAUDE.md" else 1)
            counts.append(spy.call_count)
    assert all(counts) and counts[:2] == counts[2:]


def test_a_rule_that_git_ignores_does_not_keep_results_stale(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.make()
    project.write(".gitignore", "mine.md")
    project.write("CLAUDE.md", "See @mine.md\r\n")
    project.write("mine.md", "Mine.")
    record("terse")
    project.write("CLAUDE.md", "See @mine.md\n")
    project.git("add", "-A")
    assert problems(project) == {}
