"""Every input that can change a trial changes its key in the store."""

import pytest

from skill_eval.formats.loading import load_suite
from skill_eval.formats.target import locate
from skill_eval.model.record import digest
from skill_eval.model.settings import Settings
from skill_eval.pipeline.plan import make_plan
from tests.support.project import ONE_SCENARIO, SKILL

BOTH = {"control", "treatment"}
SET = "skills/terse/evals/scenarios.md"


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
        plan = make_plan(load_suite(locate(project.skill)), Settings(**options))
        assert len({digest(trial) for group in plan.groups for trial in group.trials.values()}) == 6
        return {arm: digest(trial) for arm, trial in plan.groups[0].trials.items()}

    project.make()
    before = keys()
    for path, text in files.items():
        project.write(path, text)
    assert {arm for arm, key in keys(**settings).items() if key != before[arm]} == changed
