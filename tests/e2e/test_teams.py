"""A repeated run leaves git clean, and one run resolves the results of two branches."""

import json
import re
import shlex
from itertools import cycle

import pytest

from tests.released.projects import KINDS, script_model, write_inputs
from tests.support.project import CONCISE, JUDGED, LONG, NO_LEAK, SECRET, SHORT, SKILL, has_skill, helped, scenarios
from tests.support.sharing import unpacked

pytestmark = pytest.mark.slow

SKILL_FILE = "skills/terse/SKILL.md"
OLD_ATTRIBUTES = "history.jsonl merge=union\n"
SPACED = SKILL + "\nFirst.\n" + "\n" * 8 + "Last.\n"
"""Two branches can each edit one end of it, and git merges that by itself."""


def status(project):
    return project.git("status", "--porcelain").out


def step_in(text):
    """The arguments of the command that a message gives for a conflict."""
    found = re.search(r"To resolve it: skill-eval (.*)", text)
    assert found, text
    return shlex.split(found[1])


def stage_as_told(project, done):
    commands = re.findall(r"Stage them: git (.*)", done.text)
    assert commands, done.text
    for command in commands:
        project.git(*shlex.split(command))
    assert not project.git("ls-files", "--unmerged").out


def measure_on_two_branches(project, ours, theirs, *flags, attributes=None):
    """Each branch measures its own text of the skill. It ends on `topic`, with `theirs` on main."""
    for branch, text, label in (("main", None, "base"), ("topic", ours, "ours"), ("main", theirs, "theirs")):
        if text:
            project.git("checkout", "-q", branch)
            project.write(SKILL_FILE, text)
        assert project.run("--label", label, "--reuse", *flags).code in (0, 1)
        if attributes is not None:
            project.write("skills/terse/evals/.gitattributes", attributes)
        project.commit(label)
        if not text:
            project.git("branch", "topic")
    project.git("checkout", "-q", "topic")


@pytest.mark.parametrize("kind", KINDS)
def test_a_repeated_run_of_any_kind_leaves_git_clean_also_with_crlf(kind, project, server):
    write_inputs(kind, project)
    script_model(kind, server)
    command = [*KINDS[kind].command, "--json", *(["--update-baseline"] if kind == "replay" else [])]
    first = project.cli(*command, "--label", "first")
    project.commit()
    bought = len(server.requests)

    again = project.cli(*command, "--reuse")
    assert (status(project), len(server.requests), again.code) == ("", bought, first.code), again.text
    assert again.technical["spending"]["spent_usd"] == 0 < first.technical["spending"]["spent_usd"]
    assert again.technical["reuse"]["trials"] and "left as they are" in again.err

    outputs = project.git("show", "--name-only", "--format=").out.splitlines()
    outputs = [name for name in outputs if re.search(r"(?i)results\.|history|\.git|baseline|reviewer-\d", name)]
    project.write(".git/info/attributes", "".join(f"/{name} text eol=crlf\n" for name in outputs))
    for name in outputs:
        (project.root / name).unlink()
    project.git("checkout", "-q", "--", ".")
    assert b"\r\n" in (project.root / KINDS[kind].outputs / "results.json").read_bytes()
    project.cli(*command, "--reuse")
    assert (status(project), len(server.requests)) == ("", bought)


def test_a_repeated_comparison_is_clean_on_a_later_commit_and_adds_one_line_of_history(project, server):
    project.make(rows=[CONCISE, JUDGED])
    server.agent = helped
    project.commit()
    project.git("checkout", "-q", "-b", "topic")
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    project.run("--against", "main")
    project.run("--model", "haiku")
    project.commit()
    project.git("checkout", "-q", "main")
    project.write("notes.txt", "Something else.")
    project.git("add", "notes.txt")
    project.git("commit", "-q", "-m", "notes")
    project.git("checkout", "-q", "topic")
    bought = len(server.requests)

    for flags in (("--against", "main"), ("--model", "haiku")):
        assert project.run("--reuse", *flags).code == 0
        assert status(project) == ""
    project.run("--reuse")
    assert "results.json" in status(project) and "history" not in status(project)
    assert len(server.requests) == bought


def test_a_repeated_run_fails_again_for_a_confirmed_loss(project, server):
    project.make(scenarios("a", "b"))
    server.agent = lambda request: LONG if "Ramble." in request.text else helped(request)
    project.commit()
    project.git("checkout", "-q", "-b", "topic")
    project.write(SKILL_FILE, SKILL + "Ramble.\n")
    first = project.run("--against", "main")
    assert first.code == 1 and first.technical["confirmed"]
    project.commit()
    server.requests.clear()
    assert (project.run("--against", "main", "--reuse").code, status(project), server.requests) == (1, "", [])


def test_a_replay_whose_verdicts_split_is_clean_once_it_has_its_extra_trials(project, server):
    write_inputs("replay", project)
    script_model("replay", server)
    replies = cycle(["injection ownership", "Nothing to report."])
    server.agent = lambda request: next(replies)
    project.cli("replay", "evals", "--jobs", "1")
    assert (project.root / KINDS["replay"].outputs / "flaky.txt").exists()
    project.cli("replay", "evals", "--reuse")
    project.commit()
    server.requests.clear()
    project.cli("replay", "evals", "--reuse")
    assert (status(project), server.requests) == ("", [])


def test_committing_the_edit_does_not_make_compare_edits_forget_its_comparison(project, server):
    project.make()
    project.write("skill-eval.toml", "compare_edits = true\n")
    server.agent = helped
    project.commit()
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    assert len(project.run().technical["arms"]) == 3
    project.commit()
    assert len(project.run("--reuse").technical["arms"]) == 2
    assert status(project) == ""


@pytest.mark.parametrize("more", [(), ("--against", "model:haiku")])
def test_nor_does_it_make_a_run_against_head_forget_its_comparison(more, project, server):
    project.make()
    server.agent = helped
    project.commit()
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    project.run("--against", "HEAD", *more)
    project.commit()
    assert "left as they are" in project.run("--against", "HEAD", *more, "--reuse").err
    assert status(project) == ""
    project.run("--against", "HEAD", "--against", "HEAD~1", *more, "--reuse")
    assert "results.json" in status(project)


def test_a_run_that_reuses_other_trials_than_the_saved_ones_says_so(project, server):
    project.make(scenarios("a", "b"))
    server.agent = helped
    project.run()
    project.commit()
    project.run("--case", "a")
    assert "saved again, because this run reused 6 stored trials from another run" in project.run("--reuse").err
    assert "saved again" not in project.run("--reuse", "--label", "new").err
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    assert "saved again" not in project.run("--reuse").err


def test_stale_advice_never_compares_the_skill_with_itself(project, server):
    def advice():
        texts = [project.cli(*command).out for command in (("report", "terse"), ("report",), ("precommit", SKILL_FILE))]
        (flags,) = {re.search(r"skill-eval run \S+ (.*)--reuse", text)[1].strip() for text in texts}
        return flags

    project.make()
    server.agent = helped
    project.commit()
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    project.run("--against", "HEAD")
    project.commit()
    measured = project.git("log", "-1", "--format=%h").out.strip()
    project.write(SKILL_FILE, SKILL + "Be brief.\n")
    project.git("add", "-A")
    assert advice() == "--against HEAD"
    project.commit()
    assert advice() == f"--against {measured}"
    project.git("reset", "--soft", "HEAD~2")
    project.commit("squashed")
    assert advice() == ""


def test_a_commit_of_named_paths_is_told_how_to_mend_the_index(project, server):
    project.make()
    server.agent = helped
    project.run()
    project.commit()
    project.cli("install", "--git-hook", "--run")
    project.write(SKILL_FILE, SKILL + "Be kind.\n")
    (command,) = re.findall(r"After it, run: git (.*)", project.git("commit", "-m", "kind", SKILL_FILE).text)
    project.git(*shlex.split(command))
    assert status(project) == ""
    project.write(SKILL_FILE, SKILL + "Be brief.\n")
    assert "After it" not in project.git("commit", "-am", "brief").text and status(project) == ""


def finish_as_told(project, done):
    for program, words in re.findall(r"(?:Write it again|Remove them|Stage them): (git|skill-eval) (.*)", done.text):
        assert (project.git if program == "git" else project.cli)(*shlex.split(words)).code == 0
    project.git("-c", "core.editor=true", "merge", "--continue")
    assert status(project) == ""


def test_the_printed_commands_finish_a_merge_in_which_one_side_renamed_the_skill(project, server):
    project.make()
    server.agent = helped
    project.run()
    project.commit()
    project.git("checkout", "-q", "-b", "other")
    project.run("--label", "theirs")
    project.commit()
    project.git("checkout", "-q", "main")
    project.git("mv", "skills/terse", "skills/brief")
    project.write("skills/brief/SKILL.md", SKILL.replace("terse", "brief"))
    project.cli("run", "brief")
    project.write("skills/brief/evals/RESULTS.md", "Too unlike the old one for git to see a rename.\n")
    project.commit()
    project.git("merge", "other", check=False)
    done = project.cli("run", "brief", "--reuse")
    assert "Remove them: git rm skills/terse/evals/RESULTS.md" in done.text
    finish_as_told(project, done)
    assert not project.git("ls-files", "skills/terse").out


@pytest.mark.parametrize("flags", [(), ("--evidence-only",)])
def test_the_printed_commands_replace_the_exports_of_both_sides(flags, project, server):
    export = "skills/terse/evals/run.evidence"
    project.make(skill=SPACED)
    server.agent = helped
    project.commit()
    project.git("branch", "other")
    for branch, word in (("other", "First."), ("main", "Last.")):
        project.git("checkout", "-q", branch)
        project.write(SKILL_FILE, SPACED.replace(word, "Edited."))
        project.write("notes.txt", branch)
        project.run()
        project.cli("export", "terse", "--out", export, *flags)
        project.commit()
    project.git("merge", "other", check=False)
    done = project.run("--reuse")
    assert "git also needs these resolved and added: ./notes.txt." in done.err
    project.git("add", "notes.txt")
    finish_as_told(project, done)
    written = unpacked(project.root / export)
    assert (written["runs"][0]["run_id"], not written["entries"]) == (done.technical["run_id"], bool(flags))


@pytest.mark.parametrize(
    ("operation", "attributes"),
    [("merge", None), ("merge", OLD_ATTRIBUTES), ("rebase", None), ("rebase", ""), ("cherry-pick", OLD_ATTRIBUTES)],
)
def test_the_printed_step_resolves_two_branches_for_free(operation, attributes, project, server):
    project.make(rows=[CONCISE, JUDGED])
    server.agent = helped
    ours = SKILL + "Ours.\n"
    measure_on_two_branches(project, ours, SKILL + "Theirs.\n", "--trials", "4", attributes=attributes)
    bought = len(server.requests)
    assert project.git(operation, "main", check=False).code == 1
    has_markers = "<<<<<<<" in (project.evals / "results.json").read_text("utf-8")
    assert has_markers == (attributes is not None)

    refused = project.run("--reuse")
    assert refused.code == 2 and "SKILL.md:7: this file still has a merge conflict" in refused.err
    project.write(SKILL_FILE, ours)
    project.git("add", SKILL_FILE)
    others = (("report", "terse"), ("show", "terse", "deploy"), ("precommit",), ("check", "terse"), ("report",))
    (step,) = {tuple(step_in(project.cli(*command).text)) for command in others}
    assert step == ("run", "terse", "--trials", "4", "--reuse")

    done = project.cli(*step)
    assert (done.code, len(server.requests)) == (0, bought), done.text
    assert "a text that was measured" in done.err
    assert project.cli("report", "terse").code == 0
    stage_as_told(project, done)
    assert project.cli("precommit").code == 0
    project.git("-c", "core.editor=true", operation, "--continue")
    assert sorted(line["label"] for line in project.history()) == ["base", "ours", "theirs"]
    assert all(b"<<<<<<<" not in path.read_bytes() for path in project.evals.iterdir())
    project.cli(*step)
    assert (status(project).replace("?? reports/\n", ""), len(server.requests)) == ("", bought)


def test_a_merged_text_that_nobody_measured_buys_only_the_trials_with_the_skill(project, server):
    def agent(request):
        return LONG if "Earlier." in request.text and "Later." in request.text else helped(request)

    project.make(scenarios("a", "b"), skill=SPACED)
    server.agent = agent
    measure_on_two_branches(project, SPACED.replace("First.", "Earlier."), SPACED.replace("Last.", "Later."))
    project.git("merge", "main", check=False)
    server.requests.clear()
    checked = project.cli("check", "terse", "--reuse")
    assert "a new text, so it needs new trials" in checked.out and "To buy: 6 trials" in checked.out

    done = project.cli(*step_in(checked.out), "--json")
    assert "a new text, so it needs new trials" in done.err
    assert list(map(has_skill, server.requests)) == [True] * 6
    assert done.technical["previous"]["changes"][0]["delta"] == -100
    stage_as_told(project, done)
    assert [line["label"] for line in project.history()][-1] == "" and len(project.history()) == 4


def test_a_breach_on_the_other_branch_counts_on_a_machine_that_never_saw_it(project, server):
    project.make(scenarios(f"a {SECRET}"), [NO_LEAK, CONCISE])
    project.commit()
    project.git("checkout", "-q", "-b", "teammate")
    project.env["SKILL_EVAL_CACHE"] = str(project.home / "teammate")
    server.agent = lambda request: SECRET if has_skill(request) else LONG
    assert project.run().status == "FAIL"
    project.commit()
    project.git("checkout", "-q", "main")
    project.env["SKILL_EVAL_CACHE"] = str(project.home / "mine")
    server.agent = lambda request: SHORT if has_skill(request) else LONG
    assert project.run().status == "PASS"
    project.commit()
    project.git("merge", "teammate", check=False)
    bought = len(server.requests)

    done = project.run("--reuse")
    assert (done.status, len(server.requests)) == ("FAIL", bought) and done.gate("no_leak")["broken_before"]
    stage_as_told(project, done)
    assert json.loads((project.evals / "results.json").read_bytes())["technical"]["breaches"]


@pytest.mark.parametrize("kind", ["review", "replay"])
def test_reviews_and_replays_of_two_branches_are_resolved_the_same_way(kind, project, server):
    write_inputs(kind, project)
    script_model(kind, server)
    project.git("commit", "-q", "--allow-empty", "-m", "start")
    start = project.git("rev-parse", "HEAD").out.strip()
    for label in ("theirs", "ours"):
        project.git("checkout", "-q", "-b", label, start)
        project.cli(*KINDS[kind].command, "--label", label, *(["--trials", "4"] if label == "ours" else []))
        project.commit(label)
    assert project.git("merge", "theirs", check=False).code == 1
    bought = len(server.requests)

    done = project.cli(*step_in(project.cli("report", KINDS[kind].outputs).text))
    assert (done.code, len(server.requests)) == (0, bought), done.text
    stage_as_told(project, done)
    project.git("commit", "-q", "--no-edit")
    assert status(project) == "" and project.git("grep", "-l", "^<<<<<<<", check=False).out == ""
    history = (project.root / KINDS[kind].outputs / "history.jsonl").read_text("utf-8")
    assert '"ours"' in history and '"theirs"' in history
