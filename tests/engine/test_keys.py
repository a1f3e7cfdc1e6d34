"""Every input that can change a trial changes its key in the store."""

import sys

import pytest

from skill_eval.core.keys import trial_key
from skill_eval.core.settings import Settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.project import ONE_SCENARIO, SKILL

BOTH = {"control", "treatment"}
SET = "skills/terse/evals/scenarios.md"


def key_of(trial):
    return trial_key(trial, "1.0", {}, None)


@pytest.mark.parametrize(
    ("files", "settings", "changed"),
    [
        ({SET: ONE_SCENARIO + "\nA note.\n"}, {}, set()),
        ({}, {"jobs": 1, "label": "x", "judge_model": "opus"}, set()),
        ({"skills/terse/SKILL.md": SKILL + "More."}, {}, {"treatment"}),
        ({"skills/terse/tips.md": "x"}, {}, {"treatment"}),
        ({SET: ONE_SCENARIO + "\n> And?\n"}, {}, BOTH),
        ({SET: ONE_SCENARIO + "\n```text file=a\nx\n```\n"}, {}, BOTH),
        ({SET: ONE_SCENARIO + "\n```yaml setup\nmax_turns: 2\n```\n"}, {}, BOTH),
        ({"CLAUDE.md": "x"}, {}, BOTH),
        ({}, {"model": "opus"}, BOTH),
        ({}, {"load": "natural"}, BOTH),
        ({}, {"allow_tools": ("Write",)}, BOTH),
    ],
)
def test_which_arms_must_run_again(project, files, settings, changed):
    def keys(**options):
        plan = make_plan(load_suite(locate(project.skill)), Settings.of(**options))
        assert len({key_of(trial) for group in round_of(plan).groups for trial in group.trials.values()}) == 6
        return {arm: key_of(trial) for arm, trial in round_of(plan).groups[0].trials.items()}

    project.make()
    before = keys()
    for path, text in files.items():
        project.write(path, text)
    assert {arm for arm, key in keys(**settings).items() if key != before[arm]} == changed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no executable bit")
@pytest.mark.parametrize("load", ["injected", "natural"])
def test_a_chmod_changes_the_trial_and_not_the_skills_digest(project, load):
    def state():
        suite = load_suite(locate(project.skill))
        return suite.subject.digest, key_of(
            round_of(make_plan(suite, Settings.of(load=load))).groups[0].trials["treatment"]
        )

    project.make()
    script = project.write("skills/terse/run.sh", "#!/bin/sh\n")
    skill, trial = state()
    script.chmod(0o755)
    assert state()[0] == skill and state()[1] != trial
