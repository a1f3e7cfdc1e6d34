import itertools
import subprocess
from pathlib import Path

import pytest

from tests.support.project import needs_sandbox
from tests.support.reviews import make_example, matcher
from tests.support.server import call, say


@pytest.fixture
def shop(project, server):
    server.judge = matcher
    server.agent = lambda request: "injection ownership" if "is allowed to" in request.prompt else "injection"
    return make_example(project)


def replay(shop, *flags, fixtures="evals"):
    return shop.cli("replay", fixtures, "--trials", 1, "--json", *flags)


def clones(shop):
    return [path.name for path in shop.home.glob("**/clones/*/*")]


@pytest.mark.slow
def test_refs_are_arms_and_the_baseline_gates_by_exact_id(shop, server):
    done = replay(shop, "--ref", "before", "--ref", "main", "--update-baseline", "--no-settle")
    assert done.code == 0 and "2 caught, 0 partial, 1 missed" in done.err and "Survivors: paging (missed)" in done.err
    assert [f["verdict"] for f in done.technical["replay"]["refs"]["before"]] == ["missed", "missed", "caught"]
    table = (shop.root / "evals/fixtures/partial/results.tsv").read_text("utf-8").splitlines()
    assert [line.split("\t")[:2] for line in table] == [
        ["cancel", "caught"],
        ["paging", "missed"],
        ["search", "caught"],
    ]
    assert (shop.root / "evals/baseline.tsv").read_text() == "cancel\tcaught\npaging\tmissed\nsearch\tcaught\n"
    assert not any("anyone can cancel" in request.text for request in server.agent_requests) and not clones(shop)
    gate = ("--reuse", "--baseline", "evals/baseline.tsv")
    assert replay(shop, *gate).status == "PASS"
    done = replay(shop, *gate, "--ref", "before")
    assert done.code == 1 and done.technical["replay"]["regressions"] == ["cancel (caught, now missed)"]
    shop.write("evals/baseline.tsv", "\ufeffpaging\tPartial\r\n\r\nsearch-2\tmissed\r\n")
    assert replay(shop, *gate).technical["replay"]["regressions"] == ["search-2 (missed, now not evaluated)"]
    assert replay(shop, *gate, fixtures="evals/fixtures/p*").code == 0
    assert len(server.agent_requests) == 6


def test_a_review_that_the_judge_cannot_be_shown_is_no_catch_no_regression_and_no_baseline(shop, server):
    server.agent = lambda request: "word " * 90_000
    baseline = shop.write("evals/baseline.tsv", "search\tcaught\n")
    for flags in (["--baseline", baseline], ["--update-baseline", "--reuse"]):
        done = replay(shop, "--case", "search", *flags)
        assert (done.code, done.status) == (3, "INCOMPLETE") and not done.technical["replay"]["regressions"]
    assert baseline.read_text() == "search\tcaught\n" and "Ask for shorter ones" in done.err


def test_the_fix_cannot_be_reached_from_the_clone(shop, server):
    fix = shop.git("log", "--format=%H", "--grep", "Mend search.py").out.strip()
    seen = {}

    def agent(request):
        if request.results:
            return "injection"
        for command in (
            "log --all --reflog --format=%s",
            "remote",
            "for-each-ref",
            f"cat-file -t {fix}",
            "cat-file --batch-all-objects --batch",
        ):
            seen[command.split()[0] + command[-1]] = subprocess.run(
                ["git", *command.split()], cwd=request.cwd, capture_output=True
            ).stdout
        assert not (Path(request.cwd) / ".git/objects/info/alternates").exists()
        paths = (f"{request.cwd}/.eval-diff.patch", shop.root / "evals/fixtures/search.yml")
        return say(*(call("Read", file_path=str(path)) for path in paths))

    server.agent = agent
    assert replay(shop, "--case", "search").status == "PASS"
    log, remotes, refs, later, objects = seen.values()
    assert log == b"Let customers search the catalogue\nStart the shop\n" and remotes == refs == later == b""
    assert b"LIKE '%{words}%'" in objects and b"LIKE ?" not in objects
    read = "".join(server.agent_requests[-1].results)
    assert "+def search" in read and "is outside" in read and "inject" not in read
    assert (
        server.agent_requests[0].tools == ["Glob", "Grep", "Read"]
        and "Let customers search" in server.agent_requests[0].prompt
    )
    assert list(shop.home.glob("**/repos/example/shop.git"))


@needs_sandbox
def test_git_history_allows_reading_it_and_nothing_else(shop, server):
    server.agent = lambda r: (
        "injection" if r.results else say(call("Bash", command="git log --oneline"), call("Bash", command="touch x"))
    )
    assert replay(shop, "--case", "search", "--git-history").code == 0
    read = "".join(server.agent_requests[-1].results)
    assert "Start the shop" in read and "denied" in read


@pytest.mark.slow
def test_a_split_takes_the_majority_and_earns_more_trials_for_good(shop, server):
    replies = itertools.chain(["VAGUE"], itertools.repeat("injection"))
    server.agent = lambda request: next(replies)
    for trials in (3, 5):
        (fixture,) = shop.cli("replay", "evals", "--case", "search", "--json").technical["replay"]["refs"][
            "working tree"
        ]
        assert (fixture["verdict"], fixture["flaky"], len(fixture["trials"])) == ("caught", True, trials)
    assert (shop.root / "evals/fixtures/flaky.txt").read_text() == "search\n"


def test_an_unreadable_verdict_keeps_its_clone_and_the_baseline(shop, server):
    server.judge = lambda request: "No JSON here." if "rounds down" in request.system else matcher(request)
    done = replay(shop, "--update-baseline")
    assert done.code == 3 and "1 UNPARSEABLE" in done.err and clones(shop) == ["paging"]
    assert not (shop.root / "evals/baseline.tsv").exists()


@pytest.mark.parametrize(
    ("flags", "file", "old", "new", "message"),
    [
        (["--ref", "nope"], "repos.yml", "", "", "no such commit"),
        (["--baseline", "gone.tsv"], "repos.yml", "", "", "gone.tsv: this is not a file"),
        (["--baseline", "empty.tsv"], "repos.yml", "", "", "would gate nothing"),
        ([], "repos.yml", "prompts/universal", "prompts/gone", "no layer of example/shop has any text"),
        ([], "repos.yml", "example/shop", "other/shop", "has no entry for example/shop"),
        ([], "fixtures/search.yml", "id: search", "id: other", "differs from the file's name"),
        ([], "fixtures/search.yml", "reviewed_sha: ", "reviewed_sha: 12e45 #", "12e45 could not be fetched"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(shop, server, flags, file, old, new, message):
    shop.write("empty.tsv", "\n")
    shop.write(f"evals/{file}", (shop.root / "evals" / file).read_text().replace(old, new))
    done = replay(shop, *flags)
    assert done.code == 2 and message in done.err and not server.requests and not clones(shop)
