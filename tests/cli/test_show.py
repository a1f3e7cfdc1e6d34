"""What `show` says when it cannot find what was asked for."""

import shutil

import pytest

import skill_eval
from tests.released.frozen import restore


@pytest.fixture
def refusal(project):
    """The error of `show` on a set that has both full and partial results."""
    evals = restore("native", project, commit=False)
    (evals / "partial").mkdir(exist_ok=True)
    shutil.copy(evals / "results.json", evals / "partial")

    def show(*arguments):
        done = project.cli("show", "terse", *arguments)
        assert done.code == 2
        return " ".join(done.err.split())

    return show


@pytest.mark.parametrize("flags", [(), ("--trial", "9")])
def test_an_unknown_case_gets_each_choice_once(refusal, flags):
    message = refusal("zzz", *flags)
    assert message.count("deploy") == 1 and "--trial" not in message


def test_a_trial_past_the_last_names_the_last(refusal, project):
    last = refusal("deploy", "--trial", "9").rpartition("The last is --trial ")[2].rstrip(".")
    assert f"Trial {last}, with the skill" in project.cli("show", "terse", "deploy", "--trial", last).out
    assert refusal("deploy", "--trial", str(int(last) + 1))


def test_a_model_is_chosen_by_name_or_refused_with_those_that_ran(refusal, project):
    model = skill_eval.load_results(project.evals / "results.json").technical.scope.model
    assert model in refusal("deploy", "--model", "another")
    assert "Trial 1" in project.cli("show", "terse", "deploy", "--model", model.upper()).out


def test_a_folder_above_a_replays_results_is_told_what_to_name(project):
    outputs = restore("replay", project, commit=False)
    done = project.cli("show", str(outputs.parent), "search")
    assert done.code == 2 and "name the folder that holds its results.json" in " ".join(done.err.split())
