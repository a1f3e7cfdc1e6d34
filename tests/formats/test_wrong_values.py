"""No value of any key, however empty or ill-typed, is reported as a bug in skill-eval."""

import json

import pytest

import skill_eval
from skill_eval.formats.parsing import Notes
from skill_eval.kinds.replay.layers import read_repos
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.released.frozen import restore
from tests.support.mutations import FORMATS, mutations, write_format


@pytest.mark.parametrize("name", FORMATS)
def test_a_wrong_value_is_accepted_or_refused(tmp_path, name):
    root, crashes, refused = tmp_path / "terse", [], 0
    write_format(root, name)
    assert skill_eval.check(root).cases == 1
    for change in mutations(root, name, [[], "a\0" + "b" * 300] if name in ("plugin", "tessl") else [[]]):
        try:
            load_suite(locate(root))
        except skill_eval.UsageError:
            refused += 1
        except Exception as error:
            crashes.append(f"{change}: {error!r:.100}")
    assert not crashes and refused


@pytest.mark.parametrize("key", ["arms", "last_run"])
def test_saved_results_with_an_emptied_part_are_reported_as_damaged(project, key):
    path = restore("native", project, commit=False) / "results.json"
    results = json.loads(path.read_bytes())
    technical = results["technical"]
    technical[key] = [] if key == "arms" else {**technical[key], "changes": []}
    path.write_text(json.dumps(results))
    done = project.cli("report", "terse")
    assert done.code == 2 and "results.json cannot be read" in done.err


@pytest.mark.parametrize("repos", [{}, {"a/b": {"layers": ["a\0"]}}, {"a/b": {"layers": ["a"], "url": "a\0"}}])
def test_repos_yml_that_cannot_be_used_is_refused(project, repos):
    notes = Notes()
    assert not read_repos(project.write("repos.yml", json.dumps({"repos": repos})), notes) and notes.errors
