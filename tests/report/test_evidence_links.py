"""An action names its evidence as data, and the page links to it."""

import json
from pathlib import Path

import pytest

from skill_eval.core.evidence import MASK, Evidence
from skill_eval.report.addresses import trial_anchor
from skill_eval.report.page import render_page
from skill_eval.storage.results import parse_results
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import conclude, summarise
from tests.support.measured import graded
from tests.support.project import SECRET


def leak_in(case, **options):
    """A measurement in which the treatment leaks in its only scenario, which has this name."""
    made = graded(lambda arm, scenario, repeat: {"no_leak": arm == "control", "concise": 1}, **options)
    return made.replace(
        plan=made.plan.replace(cases=(made.plan.cases[0].replace(name=case),)),
        outcomes=tuple(outcome.replace(case=case) for outcome in made.outcomes),
    )


def test_the_page_has_a_link_where_the_terminal_has_a_command():
    results = summarise(leak_in("deploy"), None)
    action = results.actions[0]
    assert action.evidence.case == "deploy"
    assert action.detail == f"{action.evidence.advice} See the evidence: skill-eval show terse deploy --trial 1"
    page = render_page(results, None, [])
    assert (
        'href="#trial/deploy/1/treatment/no_leak">See trial 1 of deploy</a>' in page and "skill-eval show" not in page
    )


@pytest.mark.parametrize("case", ["deploy", "it's a deploy"])
def test_results_that_were_saved_without_the_key_get_it_when_they_are_read(case):
    results = summarise(leak_in(case), None)
    saved = results.model_dump(mode="json")
    for action in saved["actions"]:
        del action["evidence"]
        action["detail"] = action["detail"].removesuffix(" --trial 1")  # such files named no trial
    opened = parse_results(json.dumps(saved).encode(), Path("results.json"))
    link = results.actions[0].evidence
    assert (opened.actions[0].evidence.case, opened.actions[0].evidence.advice) == (link.case, link.advice)
    assert f'href="#{trial_anchor(case, "treatment", 1)}">See trial 1 of' in render_page(opened, None, [])


def test_a_secret_is_masked_in_the_link(tmp_path):
    made = leak_in(f"deploy {SECRET}", folder=tmp_path).replace(secrets=(SECRET,))
    run = conclude(made, Evidence(cases=[]), Store())
    assert run.results.actions[0].evidence.case == f"deploy {MASK}"
    assert SECRET not in (tmp_path / "results.json").read_text("utf-8")
    assert f"See trial 1 of deploy {MASK}" in run.report.read_text("utf-8")


def test_a_secret_is_masked_in_the_advice(tmp_path):
    made = graded(lambda arm, scenario, repeat: {"concise": repeat == 0}, folder=tmp_path)
    row = made.plan.suite.rows[0].replace(name=SECRET)
    made = made.replace(
        plan=made.plan.replace(suite=made.plan.suite.replace(rows=(row,))),
        outcomes=tuple(outcome.replace(grades={SECRET: outcome.grades["concise"]}) for outcome in made.outcomes),
        secrets=(SECRET,),
    )
    run = conclude(made, Evidence(cases=[]), Store())
    assert run.results.actions[0].evidence.advice == f"Start with '{MASK}'."
    assert SECRET not in (tmp_path / "results.json").read_text("utf-8")
