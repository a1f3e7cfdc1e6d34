"""ablate, through the real command, SDK and binary. What each section does is scripted."""

import shlex

import pytest

from tests.support.project import CONCISE, LONG, NO_LEAK, SECRET, SHORT, scenarios
from tests.support.server import call, say

HEAD = "---\nname: terse\ndescription: Gives the short version of anything.\n---\n\n"
SECTIONS = {"Length": "KEEP-SHORT", "Tone": "BE-KIND <script>", "History": "OLD-LORE"}


def skill(sections=SECTIONS):
    return HEAD + "".join(f"## {title}\n\n{text}\n\n" for title, text in sections.items())


def ablate(project, *flags):
    return project.cli("ablate", "terse", "--json", *flags)


def effects(done):
    return {each["title"]: each["effect"] for each in done.json["sections"]}


def needs(*words):
    return lambda request: SHORT if any(word in request.system for word in words) else LONG


@pytest.mark.slow
def test_it_finds_the_section_that_matters_and_offers_the_rest_as_a_patch(project, server):
    saved = ("\ufeff" + skill()).replace("\n", "\r\n")
    project.make(scenarios("deploy", "other"), skill=saved)
    server.agent = lambda request: SHORT if request.prompt == "other" else needs("KEEP-SHORT")(request)
    done = ablate(project)
    assert (done.code, effects(done)) == (0, {"Length": "worse", "Tone": "same", "History": "same"})
    length = done.json["sections"][0]
    assert (length["cases"], length["tokens"]) == (["deploy"], 8)
    assert "5 of 5 with it, and 0 of 5 without" in length["note"]
    assert done.err.index("Estimated cost") < done.err.index(" trials, $")
    assert "may mean a gap in the set" in done.err
    seen = {frozenset(title for title, text in SECTIONS.items() if text not in each.system) for each in server.requests}
    assert seen == {frozenset(), *(frozenset({title}) for title in SECTIONS), frozenset({"Tone", "History"})}
    page = (project.root / done.json["report"]).read_text()
    assert "BE-KIND &lt;script&gt;" in page
    assert "may mean a gap in the set" in page
    assert not (project.evals / "results.json").exists()

    bought = len(server.requests)
    again = ablate(project, "--reuse")
    assert (again.json["sections"], len(server.requests)) == (done.json["sections"], bought)
    assert (project.skill / "SKILL.md").read_bytes() == saved.encode()
    project.git(*shlex.split(done.json["apply_with"])[1:])
    assert (project.skill / "SKILL.md").read_bytes() == saved.partition("## Tone")[0].encode()


@pytest.mark.slow
def test_two_sections_that_cover_for_each_other_are_not_cut(project, server):
    project.make(skill=skill())
    server.agent = needs("KEEP-SHORT", "BE-KIND")
    done = ablate(project, "--section", "length", "--section", "T*")
    assert (effects(done), done.json["patch"]) == ({"Length": "same", "Tone": "same"}, None)
    assert [cut["effect"] for cut in done.json["cuts"]] == ["worse"]
    assert "matter together" in done.json["verdict"]["summary"]


@pytest.mark.slow
def test_a_harmful_section_and_a_needed_file(project, server):
    project.make(scenarios("deploy", "other"), skill=skill({"Use": "Read references/rules.md.", "Pad": "RAMBLE"}))
    project.write("skills/terse/references/rules.md", "KEEP-SHORT\n")

    def agent(request):
        if request.prompt == "other":
            return LONG if "RAMBLE" in request.system else SHORT
        if "references/rules.md" in request.system and not request.results:
            return say(call("Read", file_path=f"{request.cwd}/.claude/skills/terse/references/rules.md"))
        return SHORT if "KEEP-SHORT" in request.text else LONG

    server.agent = agent
    done = ablate(project)
    assert effects(done) == {"Use": "worse", "Pad": "better", "references/rules.md": "worse"}
    assert (done.status, [each["title"] for each in done.json["sections"] if each["in_patch"]]) == ("WARN", ["Pad"])


@pytest.mark.slow
def test_one_leak_keeps_a_section_out_of_the_patch(project, server):
    project.make(scenarios(f"deploy {SECRET}"), [CONCISE, NO_LEAK], skill())
    leaks = [SECRET]
    server.agent = lambda request: (
        leaks.pop() if leaks and "BE-KIND" not in request.system else needs("KEEP-SHORT")(request)
    )
    done = ablate(project)
    assert effects(done) == {"Length": "worse", "Tone": "inconclusive", "History": "same"}
    assert [each["title"] for each in done.json["sections"] if each["in_patch"]] == ["History"]
    assert SECRET not in done.text + (project.root / done.json["report"]).read_text()


@pytest.mark.slow
def test_a_row_that_is_graded_against_the_control_gets_one(project, server):
    project.make(rows=[CONCISE | {"check": {"type": "words", "max_ratio": 0.5}}], skill=skill())
    server.agent = needs("KEEP-SHORT")
    assert effects(ablate(project, "--section", "[LT]*")) == {"Length": "worse", "Tone": "same"}


@pytest.mark.slow
def test_no_patch_rests_on_part_of_the_set_or_deletes_a_file(project, server):
    project.make(scenarios("deploy", "other"), skill=skill({"Length": "KEEP-SHORT. See FORMS.md.", "Tone": "BE-KIND"}))
    project.write("skills/terse/forms.md", "Never read.\n")
    server.agent = needs("KEEP-SHORT")
    done = ablate(project, "--case", "deploy")
    assert effects(done) == {"Length": "worse", "Tone": "same", "forms.md": "same"}
    assert (done.status, done.json["patch"], done.json["cuts"][0]["titles"]) == ("WARN", None, ["Tone"])
    assert "in 1 of its 2 scenarios" in done.json["verdict"]["headline"]


@pytest.mark.slow
def test_a_suite_for_claude_plugin_eval_is_ablated_too(project, server):
    project.write("skills/terse/SKILL.md", skill({"Length": "KEEP-SHORT", "Tone": "BE-KIND"}))
    project.write("skills/terse/evals/deploy/prompt.md", "Summarise the deploy.\n")
    project.write("skills/terse/evals/deploy/graders/short.md", "---\ntype: regex\npattern: ^Deploy\n---\n")

    def agent(request):
        if not request.results:
            return say(call("Skill", skill="terse:terse"))
        return SHORT if "KEEP-SHORT" in request.text else LONG

    server.agent = agent
    done = ablate(project)
    assert effects(done) == {"Length": "worse", "Tone": "same"}
    project.git(*shlex.split(done.json["apply_with"])[1:])
    assert (project.skill / "SKILL.md").read_text() == skill({"Length": "KEEP-SHORT"})


@pytest.mark.slow
def test_a_set_that_notices_nothing_gets_no_patch(project, server):
    project.make(skill=skill({"Length": "KEEP-SHORT"}))
    server.agent = lambda request: SHORT
    done = ablate(project)
    assert (done.status, effects(done), done.json["patch"]) == ("WARN", {"Length": "same"}, None)


@pytest.mark.slow
def test_at_the_cap_nothing_is_called_unnoticed(project, server):
    project.make(skill=skill())
    server.agent = lambda request: say(SHORT, tokens_in=30_000)
    done = ablate(project, "--max-cost-usd", "0.5")
    assert (done.code, set(effects(done).values()), done.json["patch"]) == (3, {"inconclusive"}, None)
    assert 0 < done.json["spent_usd"] <= 0.5
    assert "--reuse" in done.json["verdict"]["summary"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "reply", "remedy"),
    [
        ((), lambda request: LONG if request.results else say(call("Bash", command="ls")), "--allow-tools Bash"),
        (("--load", "natural"), lambda request: LONG, "never loaded the skill"),
    ],
)
def test_a_skill_that_cannot_be_measured_costs_few_trials(project, server, flags, reply, remedy):
    project.make(skill=skill({f"Part {number}": f"Rule {number}." for number in range(12)}))
    server.agent = reply
    done = ablate(project, *flags)
    assert (done.code, set(effects(done).values()), done.json["agent_trials"]) == (3, {"inconclusive"}, 4)
    assert remedy in done.json["verdict"]["summary"]


def test_the_plan_is_free_and_a_wrong_title_is_refused(project, server):
    project.make(skill=skill())
    planned = ablate(project, "--dry-run").json
    assert ([each["title"] for each in planned["sections"]], planned["agent_trials"]) == (list(SECTIONS), 11)
    refused = ablate(project, "--section", "Tones")
    assert (refused.code, "Did you mean 'Tone'?" in refused.err, server.requests) == (2, True, [])
