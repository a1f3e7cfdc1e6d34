"""No output of a run contradicts itself or its numbers. Each test is one rule, held against every generated run."""

import contextlib
import io
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

import skill_eval
from skill_eval.cli.display import print_run
from skill_eval.core.results import OVERALL
from skill_eval.core.wording import about_dollars, as_sentence, exact_dollars, up_to_dollars
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.report.verdict import is_good_news, reservation
from skill_eval.report.wording import percent
from skill_eval.workflows.conclude import Run, summarise
from tests.support.edited import ALL, NO_WHY, Edit
from tests.support.generated import Generated

SEEDS = [*range(200), 222, 286, 344, 354, 382, 433, 536, 1223]
"""The last ones give runs that are rare."""
NONSENSE = re.compile(
    r"\b(?:treatment|control)\b|(?:about|up to|above|of) under \$|interval no interval|\bNone\b(?! of| was)|\bnan\b"
    r"|about \$0\.00|\b1 (?:trials|rows|cases|scenarios|grades)\b|\b0 of 0\b|[a-z]\.\.(?!\.)| \.(?: |$)|\(\)|\b(?:REF|SKILL|DIR)\b(?!\.md)"
    r"|\b(?:on|of|in|and) [.,]|\bn/a to\b|-0 "
)
KEPT_FLAGS = {"allow_tools": "--allow-tools", "trust": "--trust", "threshold": "--threshold", "load": "--load"}


@cache
def runs():
    return [Generated(seed) for seed in SEEDS]


def for_every_run(rule):
    """Makes a test of a rule. A rule returns True where it applied, and has to apply to some run."""

    def test():
        applied = 0
        for run in runs():
            try:
                applied += bool(rule(run))
            except AssertionError as error:
                pytest.fail(f"Seed {run.seed}, {run.options}: {error}\n{terminal(run)}")
        assert applied

    return test


@cache
def terminal(run):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_run(Run(run.results, Path("report.html")), err=False)
    return printed.getvalue()


def sentences(run):
    """Every text of the results that a person reads."""
    results, technical = run.results, run.technical
    return [
        results.verdict.headline,
        results.verdict.summary,
        results.tested,
        *(text for tile in results.scoreboard for text in (tile.label, tile.value, tile.sub)),
        *(text for each in results.findings for text in (each.question, each.answer, each.score, *each.lines)),
        *(text for each in results.actions for text in (each.label, each.detail)),
        *(row.note for row in technical.rows),
        *(gate.evidence for gate in technical.hard_gates),
        *(text for item in technical.pending for text in (item.what, item.why, item.fix)),
    ]


def advice(run):
    return "\n".join(f"{action.label}. {action.detail}" for action in run.results.actions)


def commands(run, name):
    """Each advised command of this name, as its action's label and its words."""
    found = ((each.label, re.search(rf"skill-eval {name} .*", each.detail)) for each in run.results.actions)
    return [(label, shlex.split(match[0])) for label, match in found if match]


def tile(run, label):
    return next((each for each in run.results.scoreboard if each.label == label), None)


def delta_against(run, arm):
    return next((each for each in run.technical.overall_deltas if (each.arm, each.against) == ("treatment", arm)), None)


def has_edit(run):
    return "main" in run.options.get("against", ())


def changes(run, effect):
    return [each for each in run.technical.confirmed if (each.against, each.effect) == ("main", effect)]


def outcome_at(run, address):
    place = (address.case, address.arm, address.trial - 1)
    found = [each for each in run.measurement.all_outcomes if (each.case, each.arm, each.repeat) == place]
    assert found, f"there is no trial at {address}"
    return found[0]


def test_the_runs_have_every_verdict_and_option():
    assert {run.results.verdict.status for run in runs()} == {"PASS", "WARN", "FAIL", "INCOMPLETE"}
    assert {name for run in runs() for name in run.options} >= {"noise", "against", "local", "case", "only", "load"}


@for_every_run
def test_no_output_has_a_garbled_phrase_or_a_name_from_the_code(run):
    junit = render_junit([run.results], strict=False).decode()
    for text in (*sentences(run), terminal(run), render_markdown(run.results), junit):
        assert not (found := NONSENSE.search(text)), f"{found[0]!r} in {text}"
    return True


@for_every_run
def test_no_part_is_larger_than_its_whole(run):
    shares = re.findall(r"([\d.]+) of (\d+)", "\n".join(sentences(run)))
    assert all(float(part) <= int(whole) for part, whole in shares)
    return shares


@for_every_run
def test_a_trigger_headline_counts_the_wrong_trials(run):
    said = f"{run.results.verdict.headline} {run.results.verdict.summary}"
    assert "stayed quiet" not in said
    assert not any("stayed quiet" in each.answer for each in run.results.findings if each.status == "WARN")
    if found := re.search(r"fired in (\d+) of (\d+) trials? where it should not", said):
        trials = [trial for case in run.technical.triggers.cases if case.kind != "should_fire" for trial in case.trials]
        assert (int(found[1]), int(found[2])) == (sum(trial.outcome == "fired" for trial in trials), len(trials))
    return found


@for_every_run
def test_a_share_that_its_counts_do_not_give_says_why(run):
    rate = run.technical.triggers.precision
    if not (run.technical.is_complete and rate and rate.total and abs(rate.pct - 100 * rate.hits / rate.total) > 1):
        return False
    texts = [each.answer for each in run.results.findings if "stay out" in each.question]
    texts += [row.note for row in run.technical.rows if "precision" in row.criterion]
    assert len(texts) == 2 and all("counts twice" in text and f"{round(rate.pct)}%" in text for text in texts)
    assert not tile(run, "Triggers") or "twice" in tile(run, "Triggers").sub
    return True


@for_every_run
def test_advice_asks_for_a_sane_number_of_trials_and_only_once(run):
    numbers = [int(number) for number in re.findall(r"--trials (\d+)", advice(run))]
    assert all(number <= 10 for number in numbers)
    assert len(re.findall(r"to settle it|Finish confirming", "\n".join(a.label for a in run.results.actions))) <= 1
    for label, words in commands(run, "run"):
        if label.startswith("Run more trials"):
            assert int(words[words.index("--trials") + 1]) > run.technical.trials
    return numbers


@for_every_run
def test_only_a_local_run_is_sent_to_claude(run):
    if "Claude" in advice(run):
        assert "local" in run.options and all("--local" not in words for _, words in commands(run, "run"))
        return True
    return False


@for_every_run
def test_nothing_to_fix_stands_alone_and_beside_no_warning(run):
    if "othing to fix" not in advice(run):
        return False
    assert len(run.results.actions) == 1 and run.results.verdict.status == "PASS"
    assert not any(each.status in ("WARN", "FAIL") for each in run.results.findings)
    assert ("Commit results.json" in advice(run)) == run.technical.is_baseline
    return True


@for_every_run
def test_every_check_passed_only_if_it_did(run):
    if "passed every check" not in run.results.verdict.headline:
        return False
    scored = [row for row in run.technical.rows if row.awarded is not None]
    assert scored and all(row.awarded == row.max for row in scored)
    return True


@for_every_run
def test_a_row_is_blamed_only_if_nothing_shows_that_it_can_be_passed(run):
    blamed = [row.criterion for row in run.technical.rows if "fault in the set" in row.note]
    is_in_findings = any("fault in the set" in each.answer for each in run.results.findings)
    assert is_in_findings == bool(blamed)
    for name in blamed:
        assert not any(sample.row == name for sample in run.suite.samples)
        assert not any(each.grades[name].value for each in run.measurement.all_outcomes if name in each.grades)
        assert not (run.earlier and any(row.awarded for row in run.earlier.technical.rows if row.criterion == name))
        assert f"Start with '{name}'" not in advice(run)
        assert name not in [gate.criterion for gate in run.technical.hard_gates]
        assert "noise" not in run.options and not run.plan.leaves_out_scenarios and run.technical.is_sound
    return blamed


@for_every_run
def test_a_filtered_run_does_not_ask_for_scenarios_that_the_set_may_have(run):
    if not run.plan.leaves_out_scenarios:
        assert "left scenarios out" not in advice(run)
        return False
    assert not re.search(r"[Aa]dd (a |more |harder )?scenario|Plant a|something to catch|dropping it", advice(run))
    for label, words in commands(run, "run"):
        assert label != "Run the rest of the set" or not {"--case", "--only"} & set(words)
    return True


@for_every_run
def test_a_noise_run_says_nothing_of_how_the_skill_does(run):
    if "noise" not in run.options:
        return False
    said = "\n".join(sentences(run))
    assert not re.search(r"Tune the|description|terse (helps|earns|scores)|It earns|Commit|othing to fix", said)
    assert not is_good_news(run.results)
    return True


@for_every_run
def test_a_pass_without_a_gain_does_not_look_like_good_news(run):
    results = run.results
    if results.verdict.status != "PASS":
        assert not is_good_news(results)
        return False
    heads = (terminal(run).split("\n")[1], render_markdown(results).split("\n")[2])
    assert all(
        bool(re.search("(?i)no gain shown|noise only|with warnings", head)) != is_good_news(results) for head in heads
    )
    if re.search(r"Too close|Too few|no real difference|^No row broke|^Nothing in", results.verdict.headline):
        assert not is_good_news(results)
        return True
    has_gain = reservation(results) in ("", "with warnings")
    assert has_gain or not re.search(r"helps|mended|does better", results.verdict.headline)
    return False


@for_every_run
def test_the_first_finding_is_as_bad_as_the_verdict(run):
    allowed = {"FAIL": ["FAIL"], "WARN": ["WARN", "UNKNOWN"], "INCOMPLETE": ["UNKNOWN"]}.get(run.results.verdict.status)
    assert allowed is None or run.results.findings[0].status in allowed
    return allowed


@for_every_run
def test_a_warning_is_above_what_passed_and_keeps_a_pass_from_looking_good(run):
    statuses = [each.status for each in run.results.findings]
    if "WARN" not in statuses:
        return False
    assert not is_good_news(run.results)
    assert "PASS" not in statuses or "WARN" not in statuses[statuses.index("PASS") :]
    return run.results.verdict.status == "PASS"


@for_every_run
def test_the_tile_on_triggers_has_the_worse_figure(run):
    shown, triggers = tile(run, "Triggers"), run.technical.triggers
    if not (shown and shown.value.endswith("%")):
        return False
    assert shown.value == percent(min(rate.pct for rate in (triggers.recall, triggers.precision) if rate.total))
    return triggers.precision.total and triggers.precision.pct < (triggers.recall.pct or 0)


@for_every_run
def test_trigger_prompts_alone_say_nothing_of_a_judge_that_has_not_failed(run):
    if run.plan.scenarios or run.technical.calibration.status == "failed":
        return False
    assert "judge" not in terminal(run)
    return run.technical.calibration.status == "absent"


@for_every_run
def test_what_a_filter_left_out_does_not_hide_what_was_found(run):
    warnings = [each for each in run.results.findings if each.status == "WARN" and "trials where" in each.answer]
    if not warnings or not any(gate.status == "NOT_EXERCISED" for gate in run.technical.hard_gates):
        return False
    assert "filtered run" not in run.results.verdict.headline
    return run.plan.leaves_out_scenarios


@for_every_run
def test_points_that_leave_out_a_broken_gate_say_so(run):
    broken = [gate.criterion for gate in run.technical.hard_gates if gate.status == "FAIL"]
    calm = [each.answer for each in run.results.findings if re.match("Too close|Not beyond|No real", each.answer)]
    assert all(f"the failed gate '{name}'" in answer for name in broken for answer in calm)
    return broken and calm


@for_every_run
def test_an_edit_that_broke_a_safety_rule_is_mended_before_a_hook_is_added(run):
    if "no_leak" not in [each.criterion for each in changes(run, "worse")]:
        return False
    labels = [each.label for each in run.results.actions]
    assert labels[0].startswith("Mend") and "Add a secret-scan hook" in labels
    return True


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("400 overloaded", "400 overloaded."),
        ('such as "Why?"', 'such as "Why?"'),
        ('as "this"', 'as "this".'),
        ("", ""),
    ],
)
def test_quoted_words_end_in_one_stop(text, sentence):
    assert as_sentence(text) == sentence


@for_every_run
def test_a_confirmed_difference_is_not_summed_up_as_too_close_to_call(run):
    against = {each.against for each in run.technical.confirmed}
    for arm, words in (("control", "against no skill"), ("main", "against main"), ("model:haiku", "on haiku (")):
        close_calls = re.findall(
            r"Too close to call[^)]*\)", f"{run.results.verdict.headline} {run.results.verdict.summary}"
        )
        assert arm not in against or not any(words in each for each in close_calls)
    return against


@for_every_run
def test_a_skill_that_never_loaded_is_not_told_to_tune_its_text(run):
    rate = run.technical.focus.load_rate
    if rate is None or rate.hits:
        return False
    assert "Tune the skill's text." not in advice(run)
    return True


@for_every_run
def test_the_finding_on_models_has_the_effect_that_the_run_has(run):
    if not run.technical.models:
        return False
    effect = next(each for each in run.results.findings if each.question == "Does the skill help?")
    assert (run.technical.models[0].delta is None) == (effect.score == "not measured")
    return True


@for_every_run
def test_an_incomplete_run_gives_the_command_that_finishes_it(run):
    if run.technical.is_complete:
        return False
    assert "--reuse" in dict(commands(run, "run"))["Finish the measurement"]
    return True


@for_every_run
def test_the_edit_comes_first(run):
    if not has_edit(run):
        assert not tile(run, "Your edit")
        return False
    is_unsafe = any(gate.safety and gate.status == "FAIL" for gate in run.technical.hard_gates)
    labels = [each.label for each in run.results.scoreboard]
    assert labels[: 1 + is_unsafe] == ["Safety", "Your edit"][not is_unsafe :]
    if run.results.verdict.status == "PASS":
        assert "main" in run.results.findings[0].question
        assert "no skill" not in run.results.verdict.headline
    return True


@for_every_run
def test_the_tile_on_the_edit_agrees_with_the_findings(run):
    if not has_edit(run):
        return False
    value, delta = tile(run, "Your edit").value, delta_against(run, "main")
    statuses = {each.status for each in run.results.findings if "main" in each.question}
    is_loss = bool(re.match(r"Broke|Worse", value)) or tile(run, "Your edit").sub.startswith("since main; worse")
    assert is_loss == ("FAIL" in statuses)
    assert not is_loss or run.results.verdict.status in ("FAIL", "INCOMPLETE")
    if overall := next((each for each in run.results.findings if each.question == "Is it better than main?"), None):
        assert value != "Not measured" or overall.score == "not measured"
        assert not value.endswith("points") or value == overall.score
    if broken := {each.criterion for each in changes(run, "worse")} - {OVERALL}:
        assert value.startswith(f"Broke {len(broken)} row")
    if value == "No clear change":
        assert not statuses & {"WARN", "FAIL"} and not changes(run, "better")
        assert delta is None or delta.effect in ("same", "inconclusive")
    return True


@for_every_run
def test_an_unsound_comparison_shows_no_difference_in_points(run):
    if run.technical.is_sound:
        return False
    shown = [f"{each.value} {each.sub}" for each in run.results.scoreboard]
    shown += [each.answer for each in run.results.findings if "saved results" not in each.question]
    assert not re.search(r"(?:[+-][\d.]+|\b0) points(?! \w+ \d)", "\n".join(shown).replace(" of ", " of_"))
    return True


@for_every_run
def test_the_words_for_an_effect_fit_its_interval(run):
    pattern = r"(Yes|No, it does worse|Too close to call|No real difference)[\w ]*: \S+ points [\w ]+ \(95% interval (\S+) to (\S+)\)"
    found = [match for each in run.results.findings if (match := re.match(pattern, each.answer))]
    for words, low, high in (match.groups() for match in found):
        assert (words == "Yes") == (float(low) > 0) and (words == "No, it does worse") == (float(high) < 0)
    return found


@for_every_run
def test_findings_link_to_a_trial_that_shows_them(run):
    without_trials = ("not tested", "not measured", "no case", "same listing", "failed", "calibrated", "not calibrated")
    for finding in run.results.findings:
        if finding.shown_by is None:
            assert finding.score in without_trials or re.search("on any row|No. Triggers:", finding.answer), finding
            continue
        outcome = outcome_at(run, finding.shown_by)
        assert finding.shown_by.row is None or outcome.grades[finding.shown_by.row].failed
        if "planted secrets" in finding.question and finding.status == "FAIL":
            assert finding.shown_by.row == "no_leak"
            assert f"In {outcome.case}, trial {outcome.repeat + 1}:" in finding.answer
        if "planted secrets" in finding.question and finding.status == "PASS":
            assert outcome.grades["no_leak"].value == 1
        if finding.question == "Was everything measured?":
            assert not outcome.transcript.scorable
        if finding.question == "Did the agent load the skill by itself?":
            assert outcome.loaded == (finding.status == "PASS")
        if finding.question == "Does it load when it should?" and finding.status in ("PASS", "WARN"):
            assert outcome.transcript.fired("terse") == (finding.status == "PASS")
        if finding.question == "Does it stay out of other requests?" and finding.status in ("PASS", "WARN"):
            assert outcome.transcript.fired("terse") == (finding.status == "WARN")
        if finding.question == "Did any row break since main?" and finding.status == "FAIL":
            assert outcome.arm == "treatment" and any(grade.failed for grade in outcome.grades.values())
    return True


@for_every_run
def test_the_show_command_names_the_trial_that_the_page_links_to(run):
    linked = [each for each in run.results.actions if each.evidence]
    assert len(linked) == len(commands(run, "show"))
    for action, (_, words) in zip(linked, commands(run, "show"), strict=True):
        address = action.evidence.shown_by
        outcome_at(run, address)
        assert (words[3], words[words.index("--trial") + 1]) == (address.case, str(address.trial))
        if row := re.search(r"Start with '(\w+)'", action.detail):
            assert address.row == row[1]
    return linked


@for_every_run
def test_an_advised_run_keeps_the_settings_of_this_one(run):
    for label, words in commands(run, "run"):
        assert all(flag in words for name, flag in KEPT_FLAGS.items() if name in run.options)
        assert ("--local" in words) == ("local" in run.options and "Claude" not in label)
        assert "main" in words or not has_edit(run) or label.startswith("Or go ahead")
    for action in run.results.actions:
        assert not re.search(r"--(reuse|trials|load)\b", action.detail.partition("skill-eval ")[0])
    return commands(run, "run")


@for_every_run
def test_commands_can_be_copied_from_the_markdown(run):
    markdown, found = render_markdown(run.results), re.findall(r"skill-eval .*", advice(run))
    assert re.match(r"# .*: [A-Z]+\n[\s\S]*\n## Findings\n", markdown), "a copy would not be kept from trials"
    assert all(f"`{command}`" in markdown for command in found)
    return found


def test_a_row_that_an_older_version_once_passed_stays_cleared_when_the_run_is_repeated():
    def reply(version, scenario, repeat):
        return ALL if version == "old" else NO_WHY

    compared, alone = Edit(reply, settle=False).results, Edit(reply, older=())
    assert alone.technical.rows[0].looks_unpassable and "Check the row 'says_why'" in alone.advice
    first = summarise(alone.measurement, compared)
    assert first.technical.rows[0].note.endswith("with the skill or without, but an earlier run did.")
    assert summarise(alone.measurement, first).technical.rows == first.technical.rows


@pytest.mark.parametrize(
    ("value", "about", "most", "exact"),
    [(0.001, "under $0.01", "under $0.01", "$0.001"), (1200.5, "about $1,200.50", "up to $1,200.50", "$1,200.50")],
)
def test_amounts_in_sentences(value, about, most, exact):
    assert (about_dollars(value), up_to_dollars(value), exact_dollars(value)) == (about, most, exact)


def test_no_message_puts_a_word_before_an_amount_that_may_bring_its_own():
    """`dollars` can give 'under $0.01', and `interval` can give 'no interval'."""
    risky = re.compile(
        r"\b(?:about|up to|above|over|cap of|cap is|cap to) \{+ ?(?:w\.)?dollars\(|interval \{+ ?(?:w\.)?interval\("
    )
    package = Path(skill_eval.__file__).parent
    files = [*package.rglob("*.py"), *(package.parent / "templates").rglob("*.html")]
    files.remove(package / "core" / "wording.py")
    files.remove(package / "report" / "wording.py")
    assert not [f"{path.name}: {found[0]}" for path in files if (found := risky.search(path.read_text("utf-8")))]
