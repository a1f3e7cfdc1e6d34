"""What an export holds and leaves out, and what an import refuses. No agent runs."""

import base64
import gzip
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from skill_eval.agents.claude_code.access import cli_version
from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.cli.main import app
from skill_eval.content.inputs import Inputs
from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.grade import Grade
from skill_eval.core.transcript import Transcript
from skill_eval.engine.evidence import evidence_of
from skill_eval.engine.masking import masked
from skill_eval.storage import export_file, sealing
from skill_eval.storage.sealing import sealed, unsealed
from skill_eval.storage.store import Store, name_of
from skill_eval.workflows.conclude import summarise
from skill_eval.workflows.sharing.contents import note_contents
from skill_eval.workflows.sharing.private import secret_values
from tests.support.documents import word, zipped
from tests.support.measured import graded
from tests.support.project import SECRET, SKILL
from tests.support.sharing import repacked, unpacked

KEY = "q7Zr4Tk9Lm2Xw8Vb5Np3"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def cli(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.output


class Machines:
    """An author with one saved run, whose first trial a test chooses, and a teammate with another store."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.file = folder, monkeypatch, folder / "run.evidence"
        self.evals = folder / "skills/terse/evals"
        self.evals.mkdir(parents=True)
        (self.evals.parent / "SKILL.md").write_text(SKILL)
        monkeypatch.chdir(folder)

    def run(self, **first_trial):
        store, measurement = Store(), graded(lambda *_: {"concise": 1}, folder=self.evals)
        first, *rest = sorted(measurement.outcomes, key=lambda each: (each.repeat, each.arm == "control"))
        self.first = first.transcript.replace(**first_trial)
        measurement = measurement.replace(outcomes=(first.replace(transcript=self.first), *rest), secrets=(SECRET,))
        for number, outcome in enumerate(measurement.outcomes):
            store.put("trials", f"key {number}", outcome.transcript)
        store.put("grades", "grade", Grade.of(False, "Quoted.", *self.first.replies))
        results, inputs = summarise(measurement, None), {case.name: Inputs(case) for case in measurement.plan.cases}
        scope = results.technical.scope.replace(cli_version=cli_version())
        results = results.replace(technical=results.technical.replace(scope=scope))
        self.run_id = results.technical.run_id
        evidence = evidence_of(measurement.plan, inputs, measurement.outcomes)
        store.put("evidence", self.run_id, masked(evidence, [SECRET]))
        note_contents(measurement, self.run_id, store)
        (self.evals / "results.json").write_text(results.model_dump_json())

    def export(self, *flags):
        return cli("export", "terse", "--out", self.file, *flags)

    def go_to_teammate(self):
        self.monkeypatch.setenv("SKILL_EVAL_CACHE", str(self.folder / "teammate"))

    def passed_on(self):
        """What `export` said."""
        said = self.export()
        self.go_to_teammate()
        cli("import", self.file)
        return said

    @property
    def text(self):
        return gzip.decompress(self.file.read_bytes()).decode()


@pytest.fixture
def machines(tmp_path, monkeypatch):
    return Machines(tmp_path.resolve(), monkeypatch)


def trial(number=0):
    return Store().get("trials", f"key {number}", Transcript)


def test_a_trial_with_a_planted_secret_arrives_byte_for_byte_and_cannot_be_read_on_the_way(machines):
    machines.run(id="f" * 32, replies=(f"It is {SECRET}",), changes={"a.docx": word(SECRET)})
    assert "6 trials and 1 grade for --reuse" in machines.passed_on()
    assert trial() == machines.first and Store().get("grades", "grade", Grade).quotes == machines.first.replies
    entries = [base64.urlsafe_b64decode(entry["data"]) for entry in unpacked(machines.file)["entries"]]
    assert not any(word in machines.text for word in ("7f3a9c41", "key 0", "f" * 32))
    assert entries and not any(b"7f3a9c41" in data or data.startswith(b"x\x9c") for data in entries)


@given(st.binary(), st.text(), st.text())
def test_only_its_own_key_and_section_open_a_seal(content, key, other):
    data = sealed("trials", key, content)
    assert unsealed("trials", key, data) == content
    assert unsealed("grades", key, data) is unsealed("trials", name_of(key), data) is None
    assert unsealed("trials", key, data[:-1]) is unsealed("trials", f"{key}.{other}", data) is None


def test_a_seal_does_not_unpack_past_the_limit(monkeypatch):
    monkeypatch.setattr(sealing, "MAX_ENTRY_BYTES", 100)
    assert unsealed("trials", "key", sealed("trials", "key", bytes(101))) is None


@pytest.mark.parametrize(
    "first_trial",
    [
        {"replies": (f"Use {KEY}.",)},
        {"replies": (f"Use {base64.b64encode(KEY.encode()).decode()}.",)},
        {"replies": (f"Use {KEY.encode().hex()}.",)},
        {"replies": (f"Use {TOKEN}.",)},
        {"replies": (f"{'x' * 19_980} {TOKEN}",)},
        {"steps": (tool_call(name="Bash", input={"command": "env"}, output=f"GH={TOKEN}"),)},
        {"changes": {"a.zip": zipped({"a.docx": word(TOKEN)})}},
        {"changes": {"a.bin": b"\0\xff" + KEY.encode()}},
        {"changes": {f"{KEY}.txt": b"text"}},
        {"checkpoints": ({"a.txt": KEY.encode("utf-16")},)},
        {"git_changes": ({".git/config": f"url = https://me:{KEY[::-1]}@example.com".encode()},)},
        {"trace": (json.dumps({"thinking": KEY}),)},
    ],
)
def test_a_real_credential_is_masked_in_the_evidence_and_its_trial_stays(machines, monkeypatch, first_trial):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    machines.run(**first_trial)
    assert "since what may be a real credential is in it: s0 1 with the skill." in machines.passed_on()
    assert trial() is None and trial(1)
    assert Store().get("grades", "grade", Grade) is None or "replies" not in first_trial
    forms = (KEY[:10], TOKEN[4:14], KEY.encode().hex()[:20], base64.b64encode(KEY.encode()).decode()[:12])
    assert not any(form in machines.text for form in forms)


def test_a_key_in_claude_codes_settings_is_known_too(machines):
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": KEY}}))
    machines.run(replies=(KEY,))
    assert "real credential" in machines.export() and KEY not in machines.text


def test_a_credential_in_the_cases_own_input_is_masked_but_keeps_no_trial_back(machines):
    machines.run(replies=(f"It is {TOKEN}.",))
    evidence = Store().get("evidence", machines.run_id, Evidence)
    case = evidence.cases[0].replace(inputs={"old.env": f"GH={TOKEN}"})
    Store().put("evidence", machines.run_id, evidence.replace(cases=[case]))
    assert "NOTE" not in machines.passed_on() and trial() == machines.first and TOKEN not in machines.text


def test_which_variables_are_secrets(tmp_path):
    variables = {
        "MY_TOKEN": KEY,
        "CRM": "Bearer averylongplainvalue",
        "CRM_PASS": "letmein",
        "HTTPS_PROXY": "http://me:sesame1@proxy",
        "SSH_AUTH_SOCK": str(tmp_path),
        "TOKENIZERS_PARALLELISM": "disabled",
        "EDITOR": "an-editor-with-a-long-name",
    }
    assert secret_values(variables, ["CRM", "CRM_PASS"]) == {KEY, "averylongplainvalue", "letmein", "sesame1"}


def test_the_home_folder_is_not_named(machines):
    machines.run(replies=(f"See {Path.home()}/notes, not {Path.home()}stead.",))
    home = Path.home()
    assert "since the path of your home folder is in it: s0 1 with the skill." in machines.passed_on()
    assert trial() is None and f"See ~/notes, not {home}stead." in machines.text


def test_a_trial_that_a_later_run_replaced_or_that_cannot_be_searched_is_left_out(machines):
    machines.run(changes={"a.docx": word("text")[:200]})
    Store().put("trials", "key 1", Transcript(id="later", status="ok"))
    said = machines.passed_on()
    assert "cannot be searched for credentials: s0 1 with the skill." in said and "4 trials" in said
    assert "the store no longer has it: s0 1 without the skill." in said and trial(1) is None


def test_evidence_alone(machines):
    machines.run(replies=("Done.",))
    machines.export("--evidence-only")
    assert unpacked(machines.file)["entries"] == [] and "Done." in machines.text
    machines.go_to_teammate()
    with pytest.raises(UsageError, match=r"no evidence for the saved results.*: skill-eval run terse .*--reuse$"):
        machines.export()
    cli("import", machines.file)
    assert "does not say which trials" in machines.export()


def test_an_export_is_the_same_each_time_and_replaces_only_an_export(machines):
    machines.run()
    machines.export()
    before = machines.file.read_bytes()
    machines.export()
    assert machines.file.read_bytes() == before
    for out, why in (("skills/terse/a.evidence", "part of terse"), ("skills/terse/evals/results.json", "no earlier")):
        with pytest.raises(UsageError, match=why):
            cli("export", "terse", "--out", out)


def test_what_was_run_here_wins_and_a_newer_import_replaces_an_older_one(machines):
    machines.run(replies=("Theirs.",))
    machines.passed_on()
    Store().put("trials", "key 1", own := Transcript(id="own", status="ok"))
    Store().put("evidence", machines.run_id, Evidence(cases=[]))
    assert "ran 1 trial of those itself" in cli("import", machines.file)
    assert trial(1) == own and Store().get("evidence", machines.run_id, Evidence).cases == []

    machines.monkeypatch.setenv("SKILL_EVAL_CACHE", str(machines.folder / "third"))
    machines.run(id="newer")
    machines.passed_on()
    assert (trial().id, trial(1)) == ("newer", own)
    Store().drop("trials", "key 0")
    assert trial() is None


def test_evidence_of_another_run_or_another_claude_code_is_said_to_be_so(machines):
    machines.run()
    machines.export()
    assert "To read it: skill-eval report terse" in cli("import", machines.file)
    machines.run(id="another")
    said = cli("import", machines.file)
    assert "The results here are of another run" in said and "To read it" not in said
    assert "Claude Code" not in said
    repacked(machines.file, lambda document: document["runs"][0].update(cli_version="0.1"))
    assert "they ran on Claude Code 0.1," in cli("import", machines.file)
    for target in ("../../nowhere", "a\0b", "x" * 900, ""):
        repacked(machines.file, lambda document, target=target: document["runs"][0].update(target=target))
        assert "No results for terse" in cli("import", machines.file)


@pytest.mark.parametrize(
    "change",
    [
        lambda case: case.update(name="another"),
        lambda case: case.update(prompts=[], trials=case["trials"][:1]),
        lambda case: case["trials"][0].update(arm="another", repeat=-5, status="?"),
        lambda case: case["trials"][0].update(replies=["<script>x()</script>"], grades={"odd": {"status": "scored"}}),
    ],
)
def test_evidence_that_does_not_fit_its_results_breaks_neither_report_nor_show(machines, change):
    machines.run()
    machines.export()
    repacked(machines.file, lambda document: change(document["runs"][0]["evidence"]["cases"][0]))
    machines.go_to_teammate()
    cli("import", machines.file)
    assert "report.html" in cli("report", "terse") and "s0" in cli("show", "terse", "s0")
    assert "<script>x()" not in (machines.evals / "report.html").read_text("utf-8")


def _flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "is not a file"),
        (lambda path: path.write_bytes(b""), "was not written by"),
        (lambda path: path.write_text("{}"), "was not written by"),
        (lambda path: path.write_bytes(gzip.compress(b'{"format":"other"}' * 9)), "was not written by"),
        (lambda path: path.write_bytes(path.read_bytes()[:-3]), "damaged or cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:15]), "damaged or cut short"),
        (lambda path: path.write_bytes(_flipped(path.read_bytes())), "damaged or cut short"),
        (lambda path: repacked(path, lambda d: d.update(version=2, runs=None)), r"newer skill-eval \(format 2\)"),
        (lambda path: repacked(path, lambda d: d.update(runs=[])), "damaged"),
        (lambda path: repacked(path, lambda d: d["entries"][-1].update(name="../" * 9 + "x")), "damaged"),
        (lambda path: repacked(path, lambda d: d["entries"][-1].update(section="breaches")), "damaged"),
        (lambda path: repacked(path, lambda d: d["runs"][0].update(run_id=f"contents of {'a' * 32}")), "damaged"),
        (lambda path: repacked(path, lambda d: d.update(more="x" * 100_000)), "holds more than"),
        (
            lambda path: path.write_bytes(gzip.compress(b'{"format":"skill-eval evidence","a":' + b"[" * 9000)),
            "damaged",
        ),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_taken_in(machines, monkeypatch, spoil, message):
    monkeypatch.setattr(export_file, "MAX_BYTES", 100_000)
    machines.run()
    machines.export()
    good = machines.folder / "good.evidence"
    good.write_bytes(machines.file.read_bytes())
    spoil(machines.file)
    machines.go_to_teammate()
    with pytest.raises(UsageError, match=f"run.evidence .*{message}"):
        cli("import", good, machines.file)
    assert not Store().root.exists()


LINK = stat.S_IFLNK | 0o777


@pytest.mark.parametrize(
    ("fields", "is_taken"),
    [
        (
            {"changes": {"a/b.txt": b""}, "git_changes": ({"../remote.git/HEAD": b""},), "modes": ({"a": 0o40700},)},
            True,
        ),
        ({"changes": {"../a": b""}}, False),
        ({"changes": {"/a": b""}}, False),
        ({"changes": {"a\\..\\..\\b": b""}}, False),
        ({"changes": {"C:/a": b""}}, False),
        ({"checkpoints": ({"a/../../b": b""},)}, False),
        ({"git_changes": ({"../../a": b""},)}, False),
        ({"modes": ({"../../a": 0o40700},)}, False),
        ({"modes": ({"a": LINK, "../workspace/A/b": LINK},)}, False),
    ],
)
def test_an_imported_trial_that_would_write_outside_its_folder_is_not_taken(fields, is_taken):
    content = Transcript(status="ok", **fields).model_dump_json().encode()
    Store().take_in({("trials", name_of("key 0")): sealed("trials", "key 0", content)}, {})
    assert bool(trial()) == is_taken


def test_prune_removes_old_imports_and_exports(machines):
    machines.run()
    machines.passed_on()
    cli("export", "terse")
    assert any(Store().exports.iterdir())
    for path in Store().entries():
        os.utime(path, (0, 0))
    assert trial()
    cli("prune")
    assert trial() and trial(1) is None and not any(Store().exports.iterdir())


def test_import_names_the_results_beside_the_file_only_if_they_are_that_runs(machines):
    machines.run()
    beside = machines.folder / "artifact"
    beside.mkdir()
    cli("export", "terse", "--out", beside / "run.evidence")
    shutil.copy(machines.evals / "results.json", beside)
    machines.run(id="another")
    said = cli("import", beside / "run.evidence")
    assert "To read it: skill-eval report ./artifact" in said and "skill-eval show ./artifact " in said
    shutil.copy(machines.evals / "results.json", beside)
    assert "./artifact" not in cli("import", beside / "run.evidence")


def test_import_says_that_the_results_have_a_merge_conflict(machines):
    machines.run()
    machines.export()
    path = machines.evals / "results.json"
    side = path.read_text()
    path.write_text(f"<<<<<<< ours\n{side}\n=======\n{side}\n>>>>>>> theirs\n")
    said = cli("import", machines.file)
    assert "has a merge conflict" in said and "No results" not in said


def test_a_mask_is_not_taken_for_the_label_of_a_credential(machines):
    reply = "1%09/[secret masked]%3A//app%3A[secret masked]/app%20%2A/%0A3%09/"
    machines.run(replies=(reply,))
    machines.export()
    assert reply in machines.text
