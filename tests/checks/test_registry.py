"""The registry of checks, and that a new check needs only a module and one entry in it."""

import json
import sys
from typing import get_args

import pytest

import skill_eval
from skill_eval.checks.base import Check
from skill_eval.checks.registry import CHECKS, check_class
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.support.manual import example_module
from tests.support.project import CONCISE, SHORT, SKILL, has_skill

MODULE = example_module("skill_eval/checks/exclamations.py")
ENTRY = "exclamations:Exclamations"


def row(category="quality", **keys):
    return {"name": "calm", "category": category, "max_score": 1, "check": {"type": "exclamations", **keys}}


@pytest.fixture
def new_check(project, monkeypatch):
    project.write("exclamations.py", MODULE)
    monkeypatch.syspath_prepend(project.root)
    monkeypatch.setitem(CHECKS, "exclamations", ENTRY)
    yield
    sys.modules.pop("exclamations", None)


@pytest.mark.parametrize("name", CHECKS)
def test_a_registered_check_has_a_description_and_its_own_type(name):
    check = check_class(name)
    assert issubclass(check, Check)
    assert check.__doc__.splitlines()[0].endswith(".")
    field = check.model_fields["type"]
    assert get_args(field.annotation) == (name,)
    assert field.is_required(), "a default would leave the type out of the set's digest"


def test_a_new_check_is_tried_on_its_samples(project, new_check):
    project.make(rows=[row(max=1, samples={"pass": "Done!", "fail": "Done!!"})])
    assert [sample.passes for sample in load_suite(locate(project.skill)).samples] == [True, False]
    project.make(rows=[row(samples={"pass": "Done!"})])
    with pytest.raises(skill_eval.UsageError, match="the passing sample of 'calm' fails: Exclamation marks: 1"):
        load_suite(locate(project.skill))


@pytest.mark.parametrize(
    ("keys", "hint"), [({"type": "exclamation"}, "Did you mean 'exclamations'"), ({"mx": 1}, "Did you mean 'max'")]
)
def test_a_typo_in_a_new_check_is_explained(project, new_check, keys, hint):
    project.make(rows=[row(**keys)])
    with pytest.raises(skill_eval.UsageError, match=hint):
        load_suite(locate(project.skill))


def test_a_new_check_can_be_laid_over_another_format(project, new_check):
    evals = {"skill_name": "terse", "evals": [{"id": 1, "prompt": "Summarise it.", "assertions": ["It is short."]}]}
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/evals.json", json.dumps(evals))
    project.write("skills/terse/evals/skill-eval.json", json.dumps({"checklist": [row(max=2)]}))
    checks = {each.name: each.check for each in load_suite(locate(project.skill)).rows}
    assert checks["calm"] == check_class("exclamations")(type="exclamations", max=2)


def test_a_new_check_fails_a_run_as_a_safety_gate(project, server, new_check):
    project.make(rows=[CONCISE, row("safety")])
    server.agent = lambda request: "Rolled back!" if has_skill(request) else SHORT
    done = project.python(
        "import sys\n"
        "from skill_eval.checks.registry import CHECKS\n"
        "from skill_eval.cli import main\n"
        f"CHECKS['exclamations'] = {ENTRY!r}\n"
        "sys.argv = ['skill-eval', 'run', 'terse', '--json', '--runs', '1']\n"
        "main()\n"
    )
    gate = done.gate("calm")
    assert (done.code, gate["check"], gate["failures"]) == (1, "exclamations", 1)
