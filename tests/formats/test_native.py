"""scenarios.md and criteria.json as people write them, and as they get them wrong."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skill_eval
from skill_eval.formats.native.scenarios import parse_scenarios
from skill_eval.formats.parsing import Notes
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.support.project import CONCISE, JUDGED, ONE_SCENARIO, scenarios

CLEAN = """# terse

## 1. Triggers
### Should fire
- Кратко, пожалуйста: 要約して
### Should not fire
- Rename `foo`.
### Near misses
- Write a brief.

## 2. Scenarios
### deploy
A note.

> Summarise **ci.log**.

> And now?

```text file=logs/my ci.log
line one
```

```yaml setup
files: [my fixtures]
tools: [Read, Edit]
max_turns: 4
```
"""
PNG = b"\x89PNG\r\n\x1a\n\0\xff"


def load(project, text, rows=(CONCISE,)):
    project.make(text, rows)
    project.write("skills/terse/evals/my fixtures/logo.png", PNG)
    return load_suite(locate(project.skill))


def problems(project, text, rows=(CONCISE,)):
    with pytest.raises(skill_eval.UsageError) as error:
        load(project, text, rows)
    return str(error.value)


def test_a_clean_set(project):
    suite = load(project, CLEAN)
    assert [(case.kind, case.conversation.prompts[0]) for case in suite.triggers] == [
        ("should_fire", "Кратко, пожалуйста: 要約して"),
        ("should_not_fire", "Rename `foo`."),
        ("near_miss", "Write a brief."),
    ]
    (case,) = suite.scenarios
    assert (case.conversation.prompts, case.tools.offered, case.limits.max_turns) == (
        ("Summarise **ci.log**.", "And now?"),
        ("Read", "Edit"),
        4,
    )
    assert {path: blob.read() for path, blob in case.environment.files.items()} == {
        "logs/my ci.log": b"line one\n",
        "logo.png": PNG,
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# terse", "\ufeff# terse"),
        ("# terse\n", ""),
        ("# terse", "---\ntitle: Evals\n---\n\nMy set\n======"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n#", "\n\n\n#"),
        ("\n- ", "\n* "),
        ("\n- ", "\n1. "),
        ("\n- ", "\n• "),
        ("\n#", "\n##"),
        ("## 2. Scenarios", "## §2 Functional scenarios"),
        ("## 2. Scenarios", "SCENARIOS\n---"),
        ("### Should not fire", "### SHOULDN'T TRIGGER:"),
        ("### Near misses", "\n**Near-misses**"),
        ("### deploy", "### 2.1 `deploy` ###"),
        ("```", "~~~"),
        ("yaml setup", "YAML Setup"),
        ("file=logs/my ci.log", 'file="logs\\my ci.log"'),
        ("[Read, Edit]", "read, EDIT"),
    ],
)
def test_other_ways_to_save_or_type_it_give_the_same_set(project, old, new):
    assert load(project, CLEAN.replace(old, new)).digest == load(project, CLEAN).digest


def test_criteria_with_a_bom_crlf_and_other_case(project):
    clean = load(project, CLEAN).digest
    row = {**CONCISE, "category": "Quality", "check": {"type": "Words", "max": 8}}
    (project.evals / "criteria.json").unlink()
    project.write(
        "skills/terse/evals/Criteria.JSON",
        "\ufeff" + json.dumps({"checklist": [row]}, indent="\t").replace("\n", "\r\n"),
    )
    assert load_suite(locate(project.skill)).digest == clean


def test_every_problem_is_reported_at_once_with_its_place_and_nothing_is_spent(project, server):
    text = "## Scenarios\n### a\n> Hi\n### A\n> Hi\n### silent\n### out\n> Hi\n\n```text file=../x\n```\n\n"
    text += "```yaml setup\nfiles: [linked]\n```\n"
    rows = [
        {**CONCISE, "scenarios": ["silnt"]},
        {**CONCISE, "check": {"type": "regex", "pattern": "(open"}},
        {"name": "x", "maxscore": 1, "description": "d"},
    ]
    project.make(text, rows)
    (project.evals / "linked").mkdir()
    (project.evals / "linked/home").symlink_to(project.home)
    done = project.run()
    assert done.code == 2 and not server.requests and not (project.evals / ".gitignore").exists()
    lines = (project.evals / "criteria.json").read_text().splitlines()

    def at(word):
        return f"criteria.json:{next(n for n, line in enumerate(lines, start=1) if word in line)}: "

    for expected in (
        "scenarios.md:4: the name 'A' is already used on line 2",
        "scenarios.md:6: 'silent' has no prompt",
        "scenarios.md:10: '../x' leaves the workspace",
        "scenarios.md:14: in 'linked', the link 'home' leads outside",
        at("silnt") + "there is no scenario 'silnt'. Did you mean 'silent'?",
        at("(open") + "'pattern' is wrong: not a valid regular expression",
        at("maxscore") + "unknown key 'maxscore'. Did you mean 'max_score'?",
        "the row name 'concise' is taken",
    ):
        assert expected in done.err


@pytest.mark.parametrize(
    ("text", "rows", "message"),
    [
        ("", [CONCISE], "there are no cases"),
        (ONE_SCENARIO, [], "no row scores the scenarios"),
        (ONE_SCENARIO + "The answer is 4.\n", [CONCISE], "this line would be sent with the prompt"),
        (ONE_SCENARIO + "\n```text file=a\n", [CONCISE], "never closed"),
        (ONE_SCENARIO + "\n```text file=.git/config\n```\n", [CONCISE], "would reconfigure git"),
        (ONE_SCENARIO + "\n```text file=.claude/settings.json\n```\n", [CONCISE], "would reconfigure"),
        (ONE_SCENARIO + "\n```text file=.claude/settings.local.json\n```\n", [CONCISE], "would reconfigure"),
        (ONE_SCENARIO + "\n```text file=C:\\x\n```\n", [CONCISE], "leaves the workspace"),
        (scenarios("a", setup="files: [criteria.json]"), [CONCISE], "would hand the agent the answers"),
        (scenarios("a", setup="tools: [Reed]"), [CONCISE], "Did you mean 'Read'?"),
        (ONE_SCENARIO, [{**JUDGED, "category": "saftey"}], "Did you mean 'safety'?"),
        (ONE_SCENARIO, [{**CONCISE, "check": {"type": "regex", "pattern": "((a{999}){999}){999}"}}], "counted repeats"),
        (ONE_SCENARIO.encode("utf-16"), [CONCISE], "Save the file as UTF-8"),
        ("x" * 2_000_001, [CONCISE], "over the limit of 2 MB"),
        (scenarios(*map(str, range(2001))), [CONCISE], "over the limit of 2,000 cases"),
        (ONE_SCENARIO, [CONCISE] * 501, "at most 500"),
        (scenarios("a", setup="tags: " + "[" * 5000 + "]" * 5000), [CONCISE], "levels of nesting"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(project, text, rows, message):
    assert message in problems(project, text, rows)


def test_check_counts_warns_and_forgives_absent_files(project):
    canary = {"name": "no_leak", "max_score": 1, "check": {"type": "canary"}}
    project.make(CLEAN.replace("And now?", "Was the canary release fine?"), [CONCISE, canary])
    found = project.cli("check", "terse", "--json").json
    assert (found["cases"], found["triggers"], found["rows"]) == (1, 3, 2) and found["smallest_effect"] > 0
    assert all(
        any(text in line for line in found["warnings"]) for text in ("ordinary word", "'my fixtures' does not exist")
    )
    assert project.run().code == 2


@pytest.mark.parametrize("name", sorted(path.name for path in Path("skills").iterdir()))
def test_the_shipped_sets_are_valid(name):
    assert len(load_suite(locate(f"skills/{name}")).scenarios) >= 5


LINE = st.text(st.characters(exclude_categories=["C", "Zl", "Zp"]), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(st.lists(LINE, min_size=1, max_size=3), st.lists(LINE, max_size=3)), min_size=1, max_size=3))
def test_whatever_is_quoted_or_planted_arrives_unchanged(tmp_path, drafts):
    fence, text = "`" * 200, "## Scenarios\n"
    for number, (prompt, content) in enumerate(drafts):
        text += "\n".join(
            [f"### s{number}", *(f"> {line}" for line in prompt), "", f"{fence}text file=f", *content, fence, ""]
        )
    notes = Notes()
    cases = [case for found in parse_scenarios(tmp_path / "s.md", text, notes).values() for case in found]
    assert not notes.errors
    assert [
        (case.conversation.prompts[0].split("\n"), case.environment.files["f"].text().split("\n")[:-1])
        for case in cases
    ] == drafts


@given(
    st.lists(st.one_of(st.sampled_from([*CLEAN.split("\n"), "#", ">", "-", "  - x", "<!--", "==="]), LINE), max_size=40)
)
def test_any_text_gives_whole_cases_or_problems_with_real_lines(tmp_path, lines):
    notes = Notes()
    found = parse_scenarios(tmp_path / "s.md", "\n".join(lines), notes)
    assert all(1 <= problem.line <= len(lines) for problem in notes.errors)
    assert notes.errors or all(
        case.name and case.conversation.prompts and all(case.conversation.prompts)
        for cases in found.values()
        for case in cases
    )


SETUP = "```yaml setup\nmax_turns: 2\n```\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"## Triggers\n{SETUP}{ONE_SCENARIO}", 2),
        (f"{ONE_SCENARIO}## Notes\n{SETUP}", 7),
        (f"```text file=a\nx\n```\n{ONE_SCENARIO}", 1),
        (f"{ONE_SCENARIO}\n{SETUP.replace(' setup', '')}", 7),
        (f"{ONE_SCENARIO}\n- ```yaml setup\n  max_turns: 2\n  ```\n", 7),
    ],
)
def test_a_block_that_has_no_effect_is_named(project, text, line):
    project.make(text)
    (warning,) = load_suite(locate(project.skill)).warnings
    assert warning.startswith(f"scenarios.md:{line}: ") and "it has no effect" in warning
