"""Follows docs/tutorial.md as a reader would, and compares what the commands print with what the page shows.

In a `console` block, a line that starts with `$ ` is a command and the lines under it are its output. Any other block
is a file, whose path ends the paragraph before it. An `sh` block is a command that the reader may try, and is not run.
A line of `...` in the output stands for lines that the page leaves out.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.server import call, say

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
SHOW_EXIT_CODE = "echo $?"
PROGRESS_LINE = re.compile(r"^status: \d+/\d+ trials.*\n?", re.MULTILINE)
VARIES_BETWEEN_RUNS = {
    "COST": r"(under )?\$\d+\.\d+",
    "AGE": r"(?<=the oldest )[\d. a-z]+(?= old)",
    "DATE": r"\d{4}-\d\d-\d\d(T[\d:]+Z)?",
    "COMMIT": r"\b[0-9a-f]{7}\b",
}
CAUSES = {
    "backup": ("The backup failed because the disk is full.", "Free some space and run it again."),
    "deploy": ("The deploy was rolled back because a migration timed out.", "Run the migration by itself first."),
    "certificate": ("The site is down because its certificate expired.", "Renew it."),
}
PADDING = "I have read the whole log from start to finish, and looked at each line in turn to build up a full picture."


@dataclass
class File:
    path: str
    text: str


@dataclass
class Command:
    line: str
    output: str


def steps_of(page):
    tokens = MarkdownIt().parse(page)
    paragraph = ""
    for token in tokens:
        if token.type == "inline":
            paragraph = token.content
        elif token.type == "fence" and token.info == "console":
            assert token.content.startswith("$ "), f"output without a command: {token.content}"
            for part in re.split(r"^\$ ", token.content, flags=re.MULTILINE)[1:]:
                line, _, output = part.partition("\n")
                yield Command(line, output)
        elif token.type == "fence" and token.info != "sh":
            named = re.search(r"`([^`]+)`:$", paragraph)
            assert named, f"no path before this file: {token.content}"
            yield File(named[1], token.content)


def comparable(output):
    """The output without what varies between runs. The page wraps long lines, so spacing is left out too."""
    output = PROGRESS_LINE.sub("", output)
    for name, pattern in VARIES_BETWEEN_RUNS.items():
        output = re.sub(pattern, name, output)
    return " ".join(output.split())


def matches(shown, printed):
    pieces = re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(comparable(piece)) for piece in pieces)
    return re.fullmatch(pattern, comparable(printed)) is not None


def run_in_shell(line, project, last_code):
    script = f"(exit {last_code}); {line}"
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # Unbuffered, so that stdout and stderr keep the order that they have in a terminal.
    env = project.env | {"PYTHONUNBUFFERED": "1"}
    return subprocess.run(["sh", "-c", script], cwd=project.root, env=env, encoding="utf-8", timeout=600, **options)


def follow(page, project):
    """A command must succeed, unless the page goes on to show its exit code."""
    last_code = 0
    for step in steps_of(page):
        if last_code:
            assert isinstance(step, Command) and step.line == SHOW_EXIT_CODE, f"the page hides a failure before {step}"
        if isinstance(step, File):
            project.write(step.path, step.text)
            continue
        done = run_in_shell(step.line, project, last_code)
        assert matches(step.output, done.stdout), f"`{step.line}` printed:\n{done.stdout}"
        last_code = done.returncode
    assert not last_code, "the page hides the failure of its last command"


def agent(request):
    """Reads the log, then follows whichever version of the skill it was given."""
    log = re.search(r"(\w+)\.log", request.prompt)
    if log is None:
        wants_skill = "jobs" in request.prompt or "skill" in request.prompt
        return say(call("Skill", skill="status")) if wants_skill else "Done."
    if not request.results:
        return say(call("Read", file_path=f"{request.cwd}/{log[0]}"))
    cause, next_step = CAUSES[log[1]]
    if "Say what happened" not in request.system:
        return f"{PADDING} {cause}"
    if "what to do next" in request.system or log[1] == "certificate":
        return f"{cause} {next_step}"
    return cause


def judge(request):
    for _, next_step in CAUSES.values():
        if next_step in request.prompt:
            return request.verdicts("pass", evidence=next_step)
    return request.verdicts("fail")


@pytest.fixture
def reader(project, server):
    """An empty folder, and a git that knows who is committing."""
    if shutil.which("sh") is None:
        pytest.skip("the tutorial's commands need a POSIX shell")
    shutil.rmtree(project.root / ".git")
    (project.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n", encoding="utf-8")
    server.agent, server.judge = agent, judge
    return project


@pytest.mark.slow
def test_every_command_of_the_tutorial_prints_what_the_page_shows(reader):
    follow(TUTORIAL.read_text("utf-8"), reader)

    assert (reader.root / ".claude/skills/status/evals/report.html").is_file()
    assert len(reader.git("log", "--oneline").out.splitlines()) == 2
    assert not reader.git("status", "--porcelain").out


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```console\n$ echo +30 points\n+40 points\n```", "printed"),
        ("```console\n$ echo PASS; echo WARN\nPASS\n```", "printed"),
        ("```console\n$ echo PASS\nPASS\nWARN\n```", "printed"),
        ("```console\n$ echo PASS; echo WARN; echo FAIL\nPASS\n...\nWARN\n```", "printed"),
        ("```console\n$ false\n$ true\n```", "hides a failure"),
        ("```console\n$ false\n```", "hides the failure"),
        ("```console\n$ true\n$ echo $?\n1\n```", "printed"),
        ("Save this:\n\n```json\n{}\n```", "no path"),
    ],
)
def test_a_wrong_page_fails(reader, page, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(page, reader)
