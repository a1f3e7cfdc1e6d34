"""What keeps runs quick and cheap, asserted on requests and files rather than on a clock."""

import json
from pathlib import Path

import pytest

from tests.support.plugins import graders, make_plugin
from tests.support.project import CONCISE, JUDGED, helped, needs_sandbox, scenarios, until
from tests.support.server import RateLimit, call, say

pytestmark = pytest.mark.slow

BIG = b"x" * 5_000_000


def test_an_arm_has_one_prefix_and_rows_on_the_same_evidence_share_a_request(project, server):
    judged = {name: {"type": "llm", "criteria": name} for name in "abc"}
    make_plugin(project, {name: {"runs": 2, "graders": graders(**judged)} for name in ("one", "two")})
    assert project.cli("run").code == 0
    assert len({json.dumps([r.body["tools"], r.body["system"]]) for r in server.agent_requests}) <= 2
    assert len(server.judge_requests) == 2 * len(server.agent_requests) == 16
    (system,) = {json.dumps(request.body["system"]) for request in server.judge_requests}
    assert "cache_control" in system


def test_a_server_that_admits_four_requests_loses_no_trial(project, server):
    project.make(scenarios("a", "b", "c"), [CONCISE, JUDGED])
    limit = RateLimit(4)

    def limited(reply):
        def slowly(request):
            # The first pair runs alone. However slowly the others start, they meet the limit.
            if request in server.agent_requests[2:]:
                until(lambda: limit.refused)
            server.closing.wait(1)
            return reply(request)

        return limit.guard(slowly)

    server.agent, server.judge = limited(helped), limited(lambda request: request.verdicts("pass"))
    done = project.run()
    assert limit.refused and done.status == "PASS" and not done.technical["pending"]


def test_a_large_fixture_is_linked_and_an_edit_stays_in_its_own_trial(project, server):
    project.write("skills/terse/evals/fixtures/big.bin", BIG)
    project.write("skills/terse/evals/fixtures/a.txt", "before")
    rows = [{"name": "edited", "max_score": 1, "check": {"type": "regex", "file": "a.txt", "pattern": "^after$"}}]
    rows += [{"name": "rest", "max_score": 1, "check": {"type": "unchanged", "paths": "big.bin"}}]
    project.make(scenarios("a", setup="files: fixtures\ntools: Read, Edit"), rows)
    inodes, texts = set(), set()

    def agent(request):
        path = f"{request.cwd}/a.txt"
        if not request.results:
            inodes.add(Path(request.cwd, "big.bin").stat().st_ino)
            texts.add(Path(path).read_text())
            return say(call("Read", file_path=path))
        return (
            say(call("Edit", file_path=path, old_string="before", new_string="after"))
            if len(request.results) == 1
            else "Done."
        )

    server.agent = agent
    done = project.run("--trials", 2)
    assert len(inodes) == 1 and texts == {"before"} and done.technical["overall_pct"] == 100


@needs_sandbox
def test_a_large_fixture_that_bash_wrecked_is_whole_for_the_next_trial(project, server):
    for name, content in (("big.bin", BIG), ("a.txt", "before"), ("src/b.txt", "b"), ("src/c.txt", "c")):
        project.write(f"skills/terse/evals/fixtures/{name}", content)
    project.make(
        scenarios("a", setup="files: fixtures\ntools: Bash"),
        [{"name": "kept", "max_score": 1, "check": {"type": "unchanged", "paths": "a.txt"}}],
    )
    look = "git status --short; git log --format=%s; git branch; find src | sort; cat a.txt src/*; test -e __pycache__ && echo litter"
    wreck = "echo -n behind > a.txt; touch -r big.bin a.txt; rm src/b.txt; mkdir -p src/new __pycache__; git commit -qam x; git branch y"
    written = set()

    def agent(request):
        written.add(Path(request.cwd, "big.bin").stat().st_ctime_ns)
        return "Done." if request.results else say(call("Bash", command=f"{look}; {wreck}; chmod 750 src"))

    server.agent = agent
    done = project.run("--trials", 2, "--allow-tools", "Bash", "--jobs", 1)
    (seen,) = {request.results[0] for request in server.agent_requests if request.results}
    assert seen.endswith("Initial commit\n* main\nsrc\nsrc/b.txt\nsrc/c.txt\nbeforebc"), seen
    assert len(written) < 4 and done.row("kept")["awarded"] == 0
