"""Digests and store keys keep their values. A change makes users' committed results stale, or their trials unusable.

digests.json holds the values. After a change that is meant, write it again with SKILL_EVAL_UPDATE_GOLDEN=1.
"""

import json
import os
import sys
from pathlib import Path

import pytest

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.analysis.scope import scope_of
from skill_eval.core.grade import Grade
from skill_eval.core.keys import command_grade_key, judged_grade_key, trial_key, unmasked_work_key
from skill_eval.core.work import Work
from skill_eval.judge.material import Material
from skill_eval.judge.prompt import question
from skill_eval.judge.rubrics import rubrics
from skill_eval.kinds.replay.loading import ReplaySource
from skill_eval.kinds.review.loading import ReviewSource
from skill_eval.project.config import load_settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.store import Store
from skill_eval.workflows.calibrate import calibration_digest
from skill_eval.workflows.environments import with_environments
from skill_eval.workflows.planning import make_plan
from tests.golden import sets
from tests.support.cases import round_of
from tests.support.measured import measurement

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the executable bit is part of a trial's key")
GOLDEN = Path(__file__).with_name("digests.json")
UPDATE = os.environ.get("SKILL_EVAL_UPDATE_GOLDEN")
ENDPOINT = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
RUNS = {
    "native": (sets.native, {}),
    "native, installed": (sets.native, {"load": "natural", "allow_tools": "Bash(git *),Write", "sandbox": False}),
    "native, local": (sets.native, {"local": True}),
    "native, noise": (sets.native, {"noise": True, "project_rules": False, "disallow_tools": "Grep"}),
    "plugin": (sets.plugin, {"trust": True, "allow_tools": "Bash"}),
    "plugin, bare": (sets.plugin, {"scaffold": False, "model": "haiku", "ablation": "with-without"}),
    "evals.json": (sets.evals_json, {}),
    "tessl": (sets.tessl, {}),
    "other arms": (sets.style, {"against": ["style:styles/pirate.md", "model:opus"]}),
    "review": (sets.reviews, {}),
    "review, local": (sets.reviews, {"local": True}),
    "replay": (sets.reviews, {}),
    "replay, local": (sets.reviews, {"local": True}),
}


def assert_golden(name, found):
    golden = json.loads(GOLDEN.read_bytes())
    if UPDATE:
        GOLDEN.write_text(json.dumps(golden | {name: found}, indent=1) + "\n", "utf-8")
        pytest.skip("written, not compared")
    assert found == golden[name]


def load(name, path, settings, clones):
    if name.startswith("review"):
        return ReviewSource("reviewer", None, None, settings).load()
    if name.startswith("replay"):
        return ReplaySource("evals", (), settings).load(clones)
    return load_suite(locate(path))


def trial_keys(plan):
    with with_environments(plan) as built:
        groups = [group for group in (*round_of(built).groups, round_of(built).probe) if group and group.repeat < 2]
        return {
            f"{group.case.name} {arm} {group.repeat}": trial_key(trial, "1.0", ENDPOINT, None)
            for group in groups
            for arm, trial in group.trials.items()
        }


def grade_keys(suite):
    keys = {row.name: command_grade_key("id", row, True) for row in suite.rows if row.check.type == "command"}
    for name, check in rubrics(suite.rows).items():
        keys[name] = judged_grade_key("id", question([check], Material("Output.")), "", "judge", ENDPOINT)
    return keys


def breach_keys(plan):
    suite = plan.suite
    breaches = Breaches(suite, Store(), plan.agent.name)
    for case in suite.scenarios:
        breaches.record(suite.subject, case.name, {row.name: Grade.of(False, "") for row in suite.rows}, "model")
    return {f"{breach.case} {breach.row}": breach.key for breach in breaches.current()}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_keeps_its_digests_and_keys(name, project, monkeypatch):
    write_set, options = RUNS[name]
    path = write_set(project)
    monkeypatch.chdir(project.root)
    settings = load_settings(options)
    plan = make_plan(load(name, path, settings, project.tmp), settings)
    scope = scope_of(measurement(plan, []))
    found = {
        "subject": scope.skill_digest,
        "set": scope.set_digest,
        "setup": scope.setup_digest,
        "calibration": calibration_digest(plan.suite),
        "trials": trial_keys(plan),
        "grades": grade_keys(plan.suite),
        "breaches": breach_keys(plan),
    }
    assert_golden(name, found)


def test_the_key_of_a_labels_unmasked_work():
    calls = (
        tool_call(name="Read", input={"file_path": "a"}),
        tool_call(name="Bash", input={}, output="no", failed=True),
    )
    whole = Work(
        replies=("a", "b"), said=("c",), calls=calls, files={"d": "+e"}, files_not_shown=("f",), last_message="b"
    )
    assert_golden("work", [unmasked_work_key(Work(replies=("a",))), unmasked_work_key(whole)])


def test_the_place_of_an_entry_in_the_store(tmp_path):
    Store(tmp_path).put("grades", "key", Grade.of(True, ""))
    assert_golden("place", [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.json")])
