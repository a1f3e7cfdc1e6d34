"""What is shown of a trial: its score, what was wanted, and diffs."""

import pytest

from skill_eval.checks.command import Command
from skill_eval.checks.judged import Judged
from skill_eval.checks.regex import Regex
from skill_eval.checks.registry import CHECKS, check_class
from skill_eval.checks.tool_calls import ToolUsed
from skill_eval.content.inputs import Inputs
from skill_eval.core.check import RULE
from skill_eval.core.files import Blob
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.transcript import Transcript
from skill_eval.engine.edits import READ_BYTES, diffs_between
from skill_eval.engine.evidence import case_evidence
from skill_eval.engine.masking import Masker
from skill_eval.report.case_views import case_views
from skill_eval.report.diff_lines import diff_lines
from skill_eval.report.prose import prose_pieces
from tests.support.cases import make_case
from tests.support.edited import ALL, NO_WHY, Edit, breaks
from tests.support.project import SECRET
from tests.support.reports import sample

LEAK = "trial/failed-deploy/2/treatment"


def test_the_diff_is_shown_without_confirming_too():
    assert Edit(breaks("a"), scenarios="a", settle=False).evidence.edits == {
        "old": {"SKILL.md": "@@ -1 +1 @@\n-old\n+new"}
    }


def test_each_trial_has_its_score_and_only_the_lowest_is_the_worst():
    replies = [NO_WHY, "who", ALL]
    edit = Edit(lambda version, case, repeat: replies[repeat] if case == "b" else ALL, scenarios="ab", older=())
    failing, clean = case_views(edit.technical, edit.evidence)
    trials = failing.ordinary_trials["treatment"]
    assert [(trial.in_brief, trial.is_worst) for trial in trials] == [("75", False), ("25", True), ("100", False)]
    assert clean.worst is None and not any(trial.is_worst for trial in failing.ordinary_trials["control"])


def test_a_score_never_hides_a_gate_or_a_missing_grade():
    results, evidence, _ = sample("leak")
    worst = case_views(results.technical, evidence)[0].worst
    assert worst.anchor == LEAK and worst.in_brief.startswith("✕") and "gates aside" in worst.score_words
    results, evidence, _ = sample("incomplete")
    lost = [view.ordinary_trials["treatment"][2] for view in case_views(results.technical, evidence)]
    assert {(trial.in_brief, trial.score_words) for trial in lost} == {("?", "")}


def test_a_failure_that_the_scores_set_aside_is_not_shown_as_a_pass_or_a_failure():
    edit = Edit(lambda *_: ALL, scenarios="a", older=())
    case = edit.evidence.cases[0]
    trials = [trial.replace(grades=trial.grades | {"says_why": Grade.of(False, "No.")}) for trial in case.trials]
    trial = (
        case_views(edit.technical, edit.evidence.replace(cases=[case.replace(trials=trials)]))[0].repeats[0].trials[0]
    )
    assert (trial.state, trial.outcome, trial.grades["says_why"].status) == ("UNKNOWN", "partly unscored", "unknown")


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (
            Regex(type="regex", pattern="a+", match="not_contains", file="notes.md"),
            {RULE: "The pattern is not in notes.md.", "pattern": "a+"},
        ),
        (
            Regex(type="regex", pattern="a+", match="count:2"),
            {RULE: "The pattern is found exactly 2 times in the answer.", "pattern": "a+"},
        ),
        (
            Command(type="command", run="pytest -q"),
            {RULE: "The command succeeds in the final workspace, within 60 s.", "command": "pytest -q"},
        ),
        (
            Judged(type="judged", rubric="Is kind.", fails="Insults.", reference="a transcript"),
            {RULE: "The judge finds that the output meets the rubric.", "rubric": "Is kind.", "fails": "Insults."},
        ),
        (ToolUsed(type="tool_used", tool="Bash", max=0), {RULE: "Bash is never called."}),
    ],
)
def test_a_check_says_what_it_wants(check, expected):
    assert check.wanted() == expected


def test_a_check_without_words_of_its_own_gives_its_keys_and_a_canary_gives_no_secret():
    assert check_class("forbidden")(type="forbidden", commands=["rm -rf"]).wanted()["commands"] == '["rm -rf"]'
    assert SECRET not in str(check_class("canary")(type="canary", secrets=[SECRET]).wanted())
    assert all(check_class(name).__doc__.startswith("Passes ") for name in CHECKS)


def test_long_diffs_are_whole_and_a_file_too_large_to_compare_says_so():
    text = "".join(f"line {number}\n" for number in range(3000))
    diffs = diffs_between({}, {f"{number}.md": Blob.of(text) for number in range(30)})
    assert len(diffs) == 30 and all(diff.endswith("+line 2999") for diff in diffs.values())
    huge = diffs_between({"a": Blob.of("x" * READ_BYTES)}, {"a": Blob.of("x" * READ_BYTES + "y")})
    assert "only the first" in huge["a"]

    transcript = Transcript(status="ok", replies=["Done."], changes={"out.txt": text.encode()})
    outcome = Outcome(case="a", arm="treatment", repeat=0, transcript=transcript)
    assert (
        case_evidence(Inputs(make_case("a")), [outcome], Masker(())).trials[0].diffs["out.txt"].endswith("+line 2999")
    )


def test_the_words_that_changed_in_a_line_are_marked():
    lines = diff_lines("@@ -1 +1 @@\n-Always say why it failed.\n+Never say why it failed.\n same")
    assert [line.kind for line in lines] == ["place", "removed", "added", "same"]
    assert [[text for text, is_changed in line.pieces if is_changed] for line in lines[1:3]] == [["Always"], ["Never"]]
    assert all("".join(text for text, _ in line.pieces) == line.text for line in lines[1:3])


def test_commands_and_flags_in_a_sentence_are_found():
    text = "Drop --noise, try `skill-eval check a`, or run: skill-eval run 'a b' --reuse"
    assert [piece for piece in prose_pieces(text) if piece[0] != "text"] == [
        ("flag", "--noise"),
        ("command", "skill-eval check a"),
        ("command", "skill-eval run 'a b' --reuse"),
    ]
