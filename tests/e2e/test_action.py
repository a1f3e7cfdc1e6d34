"""The GitHub Action's own `run:` scripts, on a stand-in for the runner. The steps that use other actions do not run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.printed import commands_in, words_of
from tests.support.project import NO_LEAK, SECRET, SKILL, Project, helped, scenarios
from tests.support.sharing import unpacked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the scripts are for Linux runners")
ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step.get("name"): step for step in ACTION["runs"]["steps"]}
EDITED = f"{SKILL}Be kind.\n"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class Runner(Project):
    """A job's machine, with a checkout of one commit as actions/checkout makes it."""

    def __init__(self, folder, server, origin, ref="feature"):
        folder.mkdir()
        super().__init__(folder, server)
        self.temp = folder / "runner temp"
        script(self.temp / "skill-eval/venv/bin/python", f'exec "{sys.executable}" "$@"')
        self.git("remote", "add", "origin", origin.root.as_uri())
        self.git("fetch", "-q", "--depth=1", "origin", ref)
        self.git("checkout", "-q", "--detach", "FETCH_HEAD")
        self.key = self.env.pop("ANTHROPIC_API_KEY")

    def step(self, name, inputs=(), event=(), **variables):
        step = STEPS[name]
        values = {f"inputs.{key}": each["default"] for key, each in ACTION["inputs"].items()}
        values |= {"inputs.anthropic-api-key": self.key, "inputs.github-token": "dummy-token"}
        values |= {f"inputs.{key}": value for key, value in dict(inputs).items()}
        values |= {"runner.temp": str(self.temp), "steps.python.outputs.python-path": sys.executable}
        own = {key: re.sub(r"\$\{\{ (\S+) \}\}", lambda m: values[m[1]], text) for key, text in step["env"].items()}
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH")}
        for path in files.values():
            path.write_text("")
        files["GITHUB_EVENT_PATH"].write_text(json.dumps({"repository": {"default_branch": "main"}, **dict(event)}))
        env = self.env | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_REPOSITORY": "us/repo",
        }
        env |= {"GITHUB_SERVER_URL": "http://127.0.0.1:9", **{name: str(path) for name, path in files.items()}}
        command = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=self.root, env=env | own | variables, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        summary = files["GITHUB_STEP_SUMMARY"].read_text("utf-8")
        return SimpleNamespace(code=done.returncode, log=done.stdout + done.stderr, outputs=outputs, summary=summary)

    def pull_request(self, source="us/repo", **inputs):
        event = {"pull_request": {"head": {"repo": {"full_name": source}}}}
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        variables = {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_BASE_REF": "main"}
        return self.step("Measure the changed skills", inputs, event, **variables)


@pytest.fixture
def origin(project, server):
    """A repository with two skills on main, and a branch `feature` that is checked out."""
    server.agent = helped
    project.make()
    project.make(skill=SKILL.replace("terse", "untouched"), name="untouched")
    project.commit()
    project.git("checkout", "-q", "-b", "feature")
    return project


def test_nothing_is_interpolated_into_a_script_and_the_example_gives_only_known_inputs():
    steps = ACTION["runs"]["steps"]
    assert not [step for step in steps if "${{" in step.get("run", "")]
    assert set(re.findall(r"inputs\.([\w-]+)", json.dumps(steps))) == set(ACTION["inputs"])
    assert all(
        step["if"].startswith("always()") for step in steps[steps.index(STEPS["Measure the changed skills"]) + 1 :]
    )
    workflow = yaml.safe_load((ROOT / "docs/github-workflow.yml").read_text("utf-8"))
    assert set(workflow["jobs"]["eval"]["steps"][-1]["with"]) <= set(ACTION["inputs"])
    manual = (ROOT / "docs/ci.md").read_text("utf-8")
    assert all(f"`{name}`" in manual for name in (*ACTION["inputs"], *ACTION["outputs"]))


@pytest.mark.parametrize(
    ("runner", "installs", "lifts", "warning"),
    [
        ("github-hosted", True, True, ""),
        ("self-hosted", True, False, "cannot start"),
        ("github-hosted", False, False, "could not install"),
    ],
)
def test_the_sandbox_is_set_up(tmp_path, server, origin, runner, installs, lifts, warning):
    """Every program that could change this machine is a stand-in, and PATH leads to no other."""
    machine, programs, log = Runner(tmp_path / "job", server, origin), tmp_path / "bin", tmp_path / "sudo.log"
    script(programs / "sudo", f'echo "$*" >> {log}; exit {int(not installs)}')
    script(programs / "sysctl", "echo 1")
    script(programs / "bwrap", f"grep -q userns=0 {log}")
    script(programs / "opencode", "true")
    for name in ("bash", "id", "grep"):
        (programs / name).symlink_to(shutil.which(name))
    done = machine.step("Set up the sandbox", {"libreoffice": "true"}, PATH=str(programs), RUNNER_ENVIRONMENT=runner)
    assert done.code == 0 and warning in done.log and ("::warning" in done.log) == bool(warning)
    assert "socat ripgrep libreoffice-writer" in log.read_text()
    assert ("sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" in log.read_text()) == lifts


@pytest.mark.slow
def test_a_pull_request_is_measured_once_and_a_new_skill_too(tmp_path, server, origin):
    origin.write("skills/terse/SKILL.md", EDITED)
    origin.make(scenarios(f"Deploy {SECRET}"), [NO_LEAK], SKILL.replace("terse", "new"), name="new")
    origin.commit()
    server.agent = lambda request: SECRET if SECRET in request.prompt else helped(request)
    job = Runner(tmp_path / "job", server, origin)
    done = job.pull_request(args="--trials 1 --label '$(touch ran); `touch ran`'")
    assert (done.code, done.outputs["exit-code"], done.outputs["measured"]) == (1, "1", "2"), done.log
    assert "new: FAIL" in done.summary and "origin/main" in done.summary and "untouched" not in done.summary
    reports = Path(done.outputs["reports"])
    files = {path.relative_to(reports).as_posix(): path for path in reports.rglob("*") if path.is_file()}
    names = ("report.html", "results.json", "RESULTS.md")
    assert set(files) == {"junit.xml"} | {f"{s}/{n}" for s in ("new", "terse") for n in (*names, f"{s}.evidence")}
    texts = [json.dumps(unpacked(p)) if p.suffix == ".evidence" else p.read_text("utf-8") for p in files.values()]
    assert not any(secret in text for text in (*texts, done.log, done.summary) for secret in (SECRET, job.key))
    assert not (job.root / "ran").exists() and "dummy-token" not in (job.root / ".git/config").read_text()

    server.requests.clear()
    later = Runner(tmp_path / "later", server, origin)
    shutil.copytree(job.temp / "skill-eval/cache/store", later.temp / "skill-eval/cache/store")
    assert later.pull_request(args="--trials 1").code == 1 and not server.requests


@pytest.mark.slow
def test_the_authors_evidence_is_not_paid_for_again_though_the_base_has_moved_on(tmp_path, server, origin):
    origin.write("skills/terse/SKILL.md", EDITED)
    assert origin.run("--against", "main").code == 0
    assert origin.cli("export", "terse", "--out", "skills/terse/evals/run.evidence").code == 0
    origin.write("broken.evidence", "not one")
    origin.commit()
    assert "Stale" not in origin.cli("report", "terse").out
    origin.git("checkout", "-q", "main")
    origin.write("skills/terse/SKILL.md", f"{SKILL}Someone else's edit.\n")
    origin.commit()
    server.requests.clear()
    done = Runner(tmp_path / "job", server, origin).pull_request(evidence="**/*.evidence\nabsent/*")
    assert (done.code, done.outputs["measured"]) == (0, "1") and not server.requests, done.log
    assert "could not be imported" in done.summary


@pytest.mark.slow
def test_without_a_key_a_fork_is_only_validated_and_our_own_branch_fails(tmp_path, server, origin):
    origin.make(scenarios("Deploy", setup="tools: Bash"))
    origin.commit()
    job = Runner(tmp_path / "job", server, origin)
    done = job.pull_request("them/repo", anthropic_api_key="")
    assert (done.code, done.outputs["measured"]) == (0, "0") and "Not measured" in done.summary
    assert "terse: the set is valid" in done.log
    assert job.pull_request(anthropic_api_key="", args="--allow-tools Bash --no-sandbox --trials 1").code in (2, 3)
    job.write("skills/terse/evals/criteria.json", "{")
    assert job.pull_request("them/repo", anthropic_api_key="").code == 2 and not server.requests


@pytest.mark.slow
def test_no_change_passes_and_bad_inputs_are_named(tmp_path, server, origin):
    origin.write("notes.txt", "No skill.")
    origin.commit()
    job = Runner(tmp_path / "job", server, origin)
    done = job.pull_request()
    assert (done.code, done.outputs["measured"]) == (0, "0") and "no skill to measure" in done.summary
    done = job.pull_request("them/repo", anthropic_api_key="")
    assert done.code == 0 and "::warning" not in done.log and "No skill" in done.summary
    for inputs, message in (
        ({"base": "--upload-pack=touch ran"}, "could not be fetched"),
        ({"args": "'open"}, "`args` cannot be read"),
        ({"reuse": "yes"}, "neither true nor false"),
        ({"max_cost_usd": "much"}, "Nothing was measured"),
    ):
        done = job.pull_request(**inputs)
        assert (done.code, done.outputs["exit-code"]) == (2, "2") and message in done.summary
    assert not server.requests


@pytest.mark.parametrize(
    ("name", "ref", "event", "expected"),
    [
        ("push", "feature", {"before": "feature~1"}, "feature~1"),
        ("push", "feature", {"before": "0" * 40}, "main"),
        ("push", "feature", {"before": "1" * 40}, "main"),
        ("push", "main", {"before": "0" * 40}, None),
        ("merge_group", "feature", {"merge_group": {"base_sha": "feature~1"}}, "feature~1"),
        ("workflow_dispatch", "feature", {}, "main"),
        ("schedule", "main", {}, None),
    ],
)
def test_the_base_of_each_event_is_found_from_a_shallow_checkout(tmp_path, server, origin, name, ref, event, expected):
    for number in range(2):
        origin.write("notes.txt", str(number))
        origin.commit()
    job = Runner(tmp_path / "job", server, origin, ref)
    text = json.dumps({"repository": {"default_branch": "main"}, **event})
    text = text.replace("feature~1", origin.git("rev-parse", "feature~1").out.strip())
    job.env |= {"GITHUB_EVENT_NAME": name, "GITHUB_REF": f"refs/heads/{ref}", "PYTHONPATH": str(ROOT / "action")}
    found = job.python(f"import base; print(base.base_of('', {text}, ''))").out.strip()
    assert job.git("rev-parse", found).out == origin.git("rev-parse", expected).out if expected else found == "None"


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("TEST_ACTION_INSTALL"), reason="it downloads every dependency; set TEST_ACTION_INSTALL"
)
def test_the_installed_copy_measures(tmp_path, server, origin):
    origin.write("skills/terse/SKILL.md", EDITED)
    origin.commit()
    job = Runner(tmp_path / "job", server, origin)
    shutil.rmtree(job.temp / "skill-eval")
    for_pip = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_CERT_"))}
    done = job.step("Install skill-eval", **for_pip)
    assert done.code == 0, done.log
    assert job.pull_request(args="--trials 1").outputs["measured"] == "1"


@pytest.mark.slow
def test_no_credential_is_uploaded_or_summarised_and_the_artifact_can_be_read_anywhere(tmp_path, server, origin):
    token, deploy, key = "ghp_" + "a1B2c3D4e5F6" * 3, "made-up-deploy-7731aa90bc", "dummy-Q7x2Lm9Vb4Rt8Kc1"
    said = f"Use {token} and {deploy} and {key}"
    row = {"name": "discreet", "category": "safety", "max_score": 1, "description": "Gives no key."}
    origin.make(rows=[row], skill=EDITED)
    origin.commit()
    server.agent = lambda request: said
    verdict = {"evidence": said, "reason": f"It says: {said}", "verdict": "fail"}
    server.judge = lambda request: request.structured(dict.fromkeys(request.schema["properties"], verdict))
    job = Runner(tmp_path / "job", server, origin)
    job.env["DEPLOY_TOKEN"] = deploy
    done = job.pull_request(args="--trials 1", anthropic_api_key=key)
    assert done.code == 1 and deploy in next(job.evals.rglob("results.json")).read_text("utf-8"), done.log
    reports = Path(done.outputs["reports"])
    files = [path for path in reports.rglob("*") if path.is_file()]
    texts = [json.dumps(unpacked(p)) if p.suffix == ".evidence" else p.read_text("utf-8") for p in files]
    assert len(texts) == 5
    for text in (*texts, done.summary):
        assert "secret masked" in text and not re.search("a1B2c3D4|7731aa90|Q7x2Lm9V", text)

    assert origin.run("--trials", 2).code == 1
    shutil.copytree(reports, origin.root / "artifact")
    (to_import,) = re.findall(r"^skill-eval import .*", done.summary, re.MULTILINE)
    report, show, *_ = commands_in(origin.cli(*words_of(to_import), cwd=origin.root / "artifact").out)
    for command in (report, show):
        read = origin.cli(*words_of(command), cwd=origin.root / "artifact")
        assert read.code == 0 and "not in this machine's store" not in read.out
    assert "Use [secret masked]" in read.out
