"""What format version 1 stored still opens whole, and still means what it meant."""

import json

import pytest

import skill_eval
from tests.released.frozen import frozen, restore
from tests.released.projects import KINDS, script_model
from tests.support.internals import Evidence, comparable, load_suite, locate, read_calibrations, read_history

SHOWN = {
    "native": ("terse", "deploy", "Deploy rolled back."),
    "plugin": (".", "hello", "AHOY there."),
    "review": (KINDS["review"].outputs, "search", "injection in search.py"),
    "replay": (KINDS["replay"].outputs, "search", "injection ownership"),
}
"""By kind: what `show` takes as its target and its case, and a reply that it must print."""
every_kind = pytest.mark.parametrize("kind", KINDS)


def lost(stored, opened, place=""):
    """The places at which `opened` lacks a stored key or holds another value. It may have more keys."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        pairs = [(key, value, opened.get(key, ...)) for key, value in stored.items()]
    elif isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        pairs = list(zip(range(len(stored)), stored, opened, strict=True))
    else:
        return [] if stored == opened else [place]
    return [found for key, old, new in pairs for found in lost(old, new, f"{place}/{key}")]


def stored_text(kind, name):
    return frozen(kind)["files"][f"{KINDS[kind].outputs}/{name}"]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@every_kind
def test_results_history_and_transcripts_open_with_every_key(kind, project):
    folder = restore(kind, project)
    results = skill_eval.load_results(folder / "results.json")
    assert lost(json.loads(stored_text(kind, "results.json")), results.model_dump(mode="json")) == []

    history = read_history(folder)
    assert not history.warnings and [line.label for line in history.lines] == ["first", "second"]
    opened = [line.model_dump(mode="json") for line in history.lines]
    assert lost(json_lines(stored_text(kind, "history.jsonl")), opened) == []
    assert history.lines[-1].comparable == comparable(results.technical.scope)

    for text in frozen(kind)["evidence"].values():
        assert lost(json.loads(text), Evidence.model_validate_json(text).model_dump(mode="json")) == []


def test_labels_and_calibration_open_with_every_key(project):
    folder = restore("native", project)
    suite = load_suite(locate(project.skill, None))
    labels = [label.model_dump(mode="json") for label in suite.labels.values()]
    assert lost(json_lines(stored_text("native", "calibration.jsonl")), labels) == []
    judges = {model: each.model_dump(mode="json") for model, each in read_calibrations(folder).items()}
    assert lost(json.loads(stored_text("native", "calibration.json"))["judges"], judges) == []


@every_kind
def test_show_and_report_read_it_and_change_none_of_it(kind, project, server):
    folder = restore(kind, project)
    target, case, reply = SHOWN[kind]
    shown, rendered = project.cli("show", target, case), project.cli("report", target)
    assert (shown.code, rendered.code) == (0, 0), shown.text + rendered.text
    assert reply in shown.out and reply in (folder / "report.html").read_text("utf-8")
    assert json.loads(stored_text(kind, "results.json"))["verdict"]["headline"] in rendered.out
    assert "changed after it was measured" not in rendered.out and not server.requests
    for name in ("results.json", "history.jsonl"):
        assert (folder / name).read_text("utf-8") == stored_text(kind, name)


@every_kind
def test_a_new_run_has_the_same_digests_and_continues_the_history(kind, project, server):
    folder = restore(kind, project)
    script_model(kind, server)
    done = project.cli(*KINDS[kind].command, "--json")
    assert done.code == 0, done.text
    digests = frozen(kind)["digests"]
    assert {key: done.technical["scope"][key] for key in digests} == digests
    assert done.technical["previous"]["label"] == done.technical["last_run"]["label"] == "second"
    history = (folder / "history.jsonl").read_text("utf-8")
    assert history.startswith(stored_text(kind, "history.jsonl"))
    *_, old, new = json_lines(history)
    assert (new["label"], new["comparable"]) == ("", old["comparable"])
    if kind == "native":
        assert done.technical["calibration"]["status"] == "passed"


@pytest.mark.parametrize(("kind", "skill"), [("native", "skills/terse"), ("plugin", "skills/greet")])
def test_precommit_accepts_the_skill_until_it_is_edited(kind, skill, project):
    restore(kind, project, commit=False)
    project.git("add", "-A")
    accepted = project.cli("precommit")
    assert accepted.code == 0, accepted.text
    project.write(f"{skill}/SKILL.md", frozen(kind)["files"][f"{skill}/SKILL.md"] + "Be kind.\n")
    project.git("add", "-A")
    assert project.cli("precommit").code == 1


def test_the_replay_baseline_still_gates(project, server):
    restore("replay", project)
    script_model("replay", server)
    server.agent = lambda request: "Nothing to report."
    done = project.cli("replay", "evals", "--baseline", "evals/baseline.tsv", "--case", "search", "--trials", 1)
    assert done.code == 1 and "search (caught, now missed)" in done.out
