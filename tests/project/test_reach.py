"""What a skill names in its project comes along, and each arm gets its due."""

import json
import shlex
import shutil

import pytest

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.agents.local.agent import LocalModel
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings
from skill_eval.formats.subjects.skill import portable_digest
from skill_eval.judge.blinding import Blinding
from skill_eval.project.layout import user_folder
from skill_eval.project.loading import load_suite
from skill_eval.project.reach import MAX_STEPS
from skill_eval.project.target import locate
from skill_eval.system.snapshot import snapshot
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.project import CONCISE, JUDGED, ONE_SCENARIO, SKILL, SKILL_TEXT, scenarios
from tests.support.reach import reached_paths

ANSWER = "The deploy was rolled back because of the failed migration."
OTHER = "---\ndescription: Does something else.\n---\nOTHER-BODY\n"


def make(project, body, files, scenarios=ONE_SCENARIO):
    project.make(scenarios, [CONCISE, {**JUDGED, "pass": ANSWER}], skill=f"{SKILL}{body}\n")
    for name, content in files.items():
        project.write(name, content)


def reached(project):
    return sorted(path.relative_to(project.root).as_posix() for path in reached_paths(project.skill, project.root))


def planned(project, **settings):
    return make_plan(load_suite(locate(project.skill)), Settings.of(**settings))


def trials(plan, group=0):
    return round_of(plan).groups[group].trials


def given(trial):
    files = trial.context | trial.files | {f"../{name}": blob for name, blob in trial.outside_files.items()}
    return {name: blob.text() for name, blob in files.items() if blob.kind == "file"}


def warned(plan):
    return "\n".join(plan.suite.warnings)


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("See [it](../../references/checklist.md#top).", "references/checklist.md"),
        ("See [it](../../references/check%20list.md).", "references/check list.md"),
        ("See `../../references/check list.md`.", "references/check list.md"),
        (r"See ..\..\references\checklist.md.", "references/checklist.md"),
        ("See **../shared/x.md**.", "skills/shared/x.md"),
        ("See ../../references/<language>.md", "references/python.md"),
        ("See ../shared/*.md", "skills/shared/x.md"),
        ("Run scripts/lint.sh.", "scripts/lint.sh"),
        ("Run ./lint.sh", "lint.sh"),
        ('Run "$CLAUDE_PROJECT_DIR"/bin/lint', "bin/lint"),
        ("Run ${CLAUDE_SKILL_DIR}/../shared/x.py", "skills/shared/x.py"),
        ("Run python -m tools.lint", "tools/lint.py"),
        ("Follow @README.md", "README.md"),
        ("Follow STYLE.md.", "STYLE.md"),
        ("Follow the decisions in docs/adr/.", "docs/adr/1.md"),
        ("Use the `other` skill.", "skills/other/SKILL.md"),
        ("Use the other skill.", "skills/other/SKILL.md"),
        ("Then run /other.", "skills/other/SKILL.md"),
        ('Call Skill("other").', "skills/other/SKILL.md"),
        ("Invoke writing-plans next.", "skills/writing-plans/SKILL.md"),
        ("Use the `far` skill.", "teams/a/skills/far/SKILL.md"),
        ("Run /ops:ship", ".claude/commands/ops/ship.md"),
        ("Ask the `checker` subagent.", ".claude/agents/checker.md"),
        ("subagent_type: checker", ".claude/agents/checker.md"),
    ],
)
def test_each_way_of_naming_something_reaches_it(project, body, path):
    make(project, body, {path: OTHER})
    assert reached(project) == [path]


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("Update README.md and package.json.", "README.md"),
        ("Look in src/.", "src/a.py"),
        ("Save the plan to docs/plans/.", "docs/plans/old.md"),
        ("See https://example.com/docs/x.md", "docs/x.md"),
        ("Pick the other option.", "skills/other/SKILL.md"),
        ("Put it under .claude/skills/", ".claude/skills/other/SKILL.md"),
        (f"See {'x' * 5000}/a.md, ../{'y' * 300} and [this](/a%00b)", "a.md"),
    ],
)
def test_words_about_the_scenarios_own_project_reach_nothing(project, body, path):
    make(project, body, {path: OTHER})
    assert reached(project) == []
    subject = load_suite(locate(project.skill)).subject
    assert subject.digest == portable_digest(subject.files)


def test_scripts_bring_what_they_import_or_source(project):
    files = {
        "skills/terse/run.py": 'sys.path.append(str(Path(__file__).parents[2] / "lib" / "py"))',
        "lib/py/far.py": "",
        "skills/shared/x.py": "import os, helper as h\nfrom pkg.sub import thing\nfrom . import near",
        "skills/shared/helper.py": "",
        "skills/shared/near.py": "",
        "skills/shared/pkg/__init__.py": "",
        "skills/shared/pkg/sub.py": "",
        "skills/shared/y.js": "const u = require('./util')",
        "skills/shared/util/index.js": "",
        "skills/shared/z.sh": '. "$(dirname "$0")/common.sh"',
        "skills/shared/common.sh": "",
    }
    make(project, "Run ../shared/x.py, ../shared/y.js and ../shared/z.sh.", files | {"skills/shared/unused.py": ""})
    assert reached(project) == sorted(files.keys() - {"skills/terse/run.py"})


def test_a_broken_skill_reaches_nothing(project):
    project.write("skills/terse/SKILL.md", b"\xff\0../\0")
    (project.skill / "loop.md").symlink_to("loop.md")
    assert reached(project) == []
    assert reached_paths(project.root / "absent", project.root) == set()


@pytest.mark.parametrize("load", ["injected", "natural"])
def test_the_control_gets_the_other_skill_and_no_route_to_this_one(project, load):
    files = {
        "references/a.md": "MINE",
        "references/both.md": "BOTH",
        "skills/terse/notes.md": "NOTES",
        "skills/other/SKILL.md": f"{OTHER}See ../../references/both.md, ../terse/notes.md, skills/terse/SKILL.md, /terse",
        "skills/other/evals/scenarios.md": ONE_SCENARIO,
    }
    make(project, "See ../../references/a.md and ../../references/both.md. Use /other.", files)
    arms = trials(planned(project, load=load))
    assert sorted(given(arms["control"])) == [".claude/references/both.md", ".claude/skills/other/SKILL.md"]
    assert given(arms["treatment"])[".claude/references/a.md"] == "MINE"
    assert given(arms["control"]).items() <= given(arms["treatment"]).items()
    assert arms["control"].tools == arms["treatment"].tools and "Skill" in arms["control"].tools


def test_a_subagent_that_copies_the_skill_is_kept_from_the_control(project):
    agent = f"---\nname: checker\npermissionMode: bypassPermissions\n---\n{SKILL_TEXT}\nAsk the checker agent."
    make(project, "Ask the checker agent.", {".claude/agents/checker.md": agent})
    plan = planned(project)
    assert given(trials(plan)["control"]) == {}
    assert "bypass" not in given(trials(plan)["treatment"])[".claude/agents/checker.md"]
    assert "The trials without the skill do not get the agent checker" in warned(plan) and "permissionMode" in warned(
        plan
    )


def test_a_planted_file_wins_and_a_file_that_the_prompt_names_is_in_every_arm(project):
    text = (
        "## Scenarios\n### a\n> Sum up data/b.csv.\n\n```text file=data/a.csv\nPLANTED\n```\n```text file=lib\nx\n```\n"
    )
    make(project, "Use data/a.csv, data/b.csv, lib/c.py.", {"data/a.csv": "A", "data/b.csv": "B", "lib/c.py": ""}, text)
    for trial in trials(planned(project)).values():
        assert given(trial) == {"data/a.csv": "PLANTED\n", "data/b.csv": "B", "lib": "x\n"}


def test_secrets_answers_and_outside_files_stay_behind_with_a_warning(project):
    files = {
        ".gitignore": "local/\n*.log\n",
        "skills/terse/big.log": "HIDDEN",
        "local/deep/notes.md": "HIDDEN",
        ".env": "HIDDEN",
        ".claude/settings.json": "HIDDEN",
        "docs/answers.md": f"HIDDEN {ANSWER}",
        "skill-evals/x/case.md": "HIDDEN",
        "../outside.md": "HIDDEN",
        "docs/abs.md": "HIDDEN",
    }
    names = ["local/deep/notes.md", ".env", ".claude/settings.json", "docs/answers.md", "skill-evals/x/case.md"]
    names += ["../../../outside.md", "docs/link.md", "skills/terse/evals/criteria.json", f"{project.root}/docs/abs.md"]
    make(project, f"Read {' and '.join(names)}", files)
    (project.root / "docs/link.md").symlink_to(project.root.parent / "outside.md")
    plan = planned(project)
    assert [given(trial) for trial in trials(plan).values()] == [{}, {}]
    for name in (*names[:7], "docs/abs.md"):
        assert name in warned(plan)
    assert str(project.root) not in warned(plan)
    assert {"big.log", "../../.env", "../../local/deep/notes.md", "../../../outside.md"} <= {
        *plan.suite.subject.not_brought
    }
    project.git(*shlex.split(warned(plan).partition("track it: git ")[2].splitlines()[0]))
    assert list(given(trials(planned(project))["treatment"])) == ["local/deep/notes.md"]


def test_a_chain_of_links_ends_at_the_limit(project):
    make(project, "See ../shared/1.md", {f"skills/shared/{n}.md": f"See {n + 1}.md" for n in range(1, MAX_STEPS + 2)})
    plan = planned(project)
    assert len(plan.suite.subject.shared_files) == MAX_STEPS
    assert f"{MAX_STEPS + 1}.md. It is left out, because it is past the limit" in warned(plan)


def test_a_file_that_would_become_a_rule_moves_the_skill_instead(project):
    make(project, "See ../../rules/style.md", {"rules/style.md": "STYLE"})
    files = given(trials(planned(project, load="natural"))["treatment"])
    assert files["../plugins/project/rules/style.md"] == "STYLE"
    assert all(name.startswith("../plugins/project/") for name in files)


def test_a_name_that_means_no_skill_or_several_gets_a_warning(project):
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": "kit"}),
        "a/dup/SKILL.md": OTHER,
        "b/dup/SKILL.md": OTHER,
    }
    make(project, "Use kit:gone and the `dup` skill.", files)
    warnings = warned(planned(project))
    assert "names kit:gone, which its plugin does not have" in warnings and "2 skills of the project" in warnings


def test_against_reads_shared_files_at_the_ref_and_other_skills_as_they_are_today(project):
    make(project, "See ../../references/a.md. Use /other and /gone.", {"references/a.md": "OLD"})
    project.write("skills/other/SKILL.md", OTHER)
    project.write("skills/gone/SKILL.md", OTHER)
    project.commit()
    before = load_suite(locate(project.skill)).subject.digest
    project.write("references/a.md", "NEW")
    project.write("skills/other/SKILL.md", f"{OTHER}EDITED")
    shutil.rmtree(project.root / "skills/gone")
    shutil.copytree(project.skill, project.tmp / "copy")
    plan = planned(project, against=("HEAD", str(project.tmp / "copy")))
    arms = {name: given(trial) for name, trial in trials(plan).items()}
    shared = {name: files.get(".claude/references/a.md") for name, files in arms.items()}
    assert shared == {"control": None, "treatment": "NEW", "HEAD": "OLD", "copy": "NEW"}
    assert all(files[".claude/skills/other/SKILL.md"].endswith("EDITED") for files in arms.values())
    assert [name for name, files in arms.items() if ".claude/skills/gone/SKILL.md" in files] == ["HEAD"]
    assert plan.subject_of("HEAD").digest == before != plan.suite.subject.digest


def test_the_index_gives_the_same_reach_and_digest_as_the_checkout(project):
    files = {"real/a.md": "See b.md", "real/b.md": "B", "docs/x/y.md": "Y", "far/other/SKILL.md": OTHER}
    files |= {".claude-plugin/plugin.json": '{"name": "kit"}', ".claude/agents/checker.md": "Checks."}
    make(project, "See ../../linked/a.md and docs/x/. Use kit:other and the checker agent.", files)
    (project.root / "linked").symlink_to("real")
    project.git("add", "-A")
    expected, digest = reached(project), load_suite(locate(project.skill)).subject.digest
    assert len(expected) == 7
    project.write("real/a.md", "Not staged.")
    with snapshot(project.root) as index:
        folder = index.export("skills/terse")
        assert sorted(path.relative_to(index.root).as_posix() for path in reached_paths(folder, index.root)) == expected
        assert load_suite(locate(folder)).subject.digest == digest


@pytest.mark.parametrize("load", ["injected", "natural"])
@pytest.mark.parametrize("entry", ["helper", "library/helper", "../../../library/helper/SKILL.md"])
def test_a_listed_skill_is_in_every_arm_of_its_scenario(project, load, entry):
    text = scenarios("One", setup=f"skills: [{entry}]") + "### Two\n> Two\n"
    make(project, "", {"library/helper/SKILL.md": f"{OTHER}Run tools/x.sh", "tools/x.sh": "X"}, text)
    groups = {group.case.name: group.trials for group in round_of(planned(project, load=load)).groups}
    for trial in groups["One"].values():
        assert {".claude/skills/helper/SKILL.md", "tools/x.sh"} <= given(trial).keys() and "Skill" in trial.tools
    assert given(groups["Two"]["control"]) == {}


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("helpr", "no such skill. Did you mean 'helper'"),
        ("dup", "may mean a/dup and b/dup"),
        ("terse", "under test"),
        ("skills/terse", "under test"),
        ("twin", "would give the text of terse to the trials without it"),
        ("no/where", "no SKILL.md"),
        ("../away", "outside the project"),
    ],
)
def test_a_wrong_entry_under_skills_is_refused(project, entry, said):
    files = {f"{folder}/SKILL.md": OTHER for folder in ("skills/helper", "a/dup", "b/dup", "../away")}
    make(project, "", files | {"skills/twin/SKILL.md": SKILL}, scenarios("One", setup=f"skills: [{entry}]"))
    with pytest.raises(UsageError, match=said):
        planned(project)


def test_a_skill_linked_in_from_elsewhere_has_the_links_name_and_project(project, monkeypatch):
    make(
        project, "Run scripts/lint.sh and /other.", {"scripts/lint.sh": "LINT", ".claude/skills/other/SKILL.md": OTHER}
    )
    elsewhere = shutil.move(project.skill, project.tmp / "impl")
    (project.root / ".claude/skills/short").symlink_to(elsewhere)
    monkeypatch.chdir(project.root)
    plan = make_plan(load_suite(locate("short")), Settings.of(load="natural"))
    expected = [".claude/skills/other/SKILL.md", ".claude/skills/short/SKILL.md", "scripts/lint.sh"]
    assert sorted(given(trials(plan)["treatment"])) == expected


def test_a_skill_inside_the_skill_is_not_the_projects(project):
    make(project, "Use the `inner` skill and /mine.", {"skills/terse/more/inner/SKILL.md": OTHER})
    (user_folder() / "skills/mine").mkdir(parents=True)
    plan = planned(project)
    assert given(trials(plan)["control"]) == {}
    assert "names your own skill mine" in warned(plan)


def test_the_judge_does_not_see_a_read_that_only_the_skill_leads_to(project):
    make(project, "See docs/style.md.", {"docs/style.md": "STYLE"})
    plan = planned(project)
    blinding = Blinding.of(plan.suite.subject, plan.cases[0])
    assert blinding.call(tool_call("Read", {"file_path": "/workspace/docs/style.md"})) is None
    assert blinding.call(tool_call("Read", {"file_path": "/workspace/docs/other.md"}))


def test_the_local_model_gets_the_arguments_and_a_warning_about_the_rest(project):
    make(project, "Ticket $0. See docs/a.md.", {"docs/a.md": "SHARED"}, "## Scenarios\n### one\n> /terse T-41\n")
    plan = planned(project)
    agent = LocalModel(plan.settings)
    instructions = agent.make_trial(plan, plan.cases[0], plan.arms[1]).instructions
    assert "Ticket T-41." in instructions and "SHARED" not in instructions
    assert "no other skill, subagent or shared file" in "".join(agent.warnings(plan))
