"""What is reported about cut descriptions, against the list of skills that the real Claude Code binary sends."""

import re

import pytest

from skill_eval.agents.claude_code.skill_list import LONGEST_DESCRIPTION
from tests.e2e.test_trigger_grid import GRID_RUN, loading
from tests.support.trigger_runs import write_skill

pytestmark = pytest.mark.slow


def sent_descriptions(server):
    """By skill, what the last request said of it. It is empty for a skill that was listed by name alone."""
    return dict(re.findall(r"^- (job-[\w-]+)(?: \(.*?\))?(?:: (.*))?$", server.requests[-1].text, re.MULTILINE))


def cut(grid, how):
    return {each["skill"] for each in grid["cut_descriptions"] if each["how"] == how}


def run_grid(project, server, *flags):
    server.agent = loading()
    done = project.cli(*GRID_RUN, "--json", *flags)
    return done, project.cli("report", "--json").json["trigger_grid"]


def test_the_descriptions_that_are_called_shortened_are_those_that_arrive_cut(project, server):
    write_skill(project, "job-0")
    for name, over in (("fits", 0), ("over", 1)):
        length = LONGEST_DESCRIPTION + over
        write_skill(project, f"job-{name}", "x" * length, has_set=False)
        write_skill(project, f"job-emoji-{name}", "😀" * 100 + "x" * (length - 200), has_set=False)
        write_skill(project, f"job-when-{name}", "x" * (length - 103), f"when_to_use: {'y' * 100}\n", has_set=False)
    _, grid = run_grid(project, server)
    arrived_cut = {name for name, text in sent_descriptions(server).items() if text.endswith("…")}
    assert cut(grid, "shortened") == arrived_cut == {"job-over", "job-emoji-over", "job-when-over"}
    assert len(sent_descriptions(server)["job-over"]) == LONGEST_DESCRIPTION and not cut(grid, "dropped")


@pytest.mark.parametrize("model", ["sonnet", "claude-haiku-4-5"])
def test_the_descriptions_that_are_called_dropped_are_those_that_do_not_arrive(project, server, model):
    for number in range(40):
        alias = f"name: task-{number}\n" if number % 2 else ""
        write_skill(project, f"job-{number:02}", "It is thorough. " * 60, alias, has_set=number in (0, 39))
    done, grid = run_grid(project, server, "--model", model)
    sent = sent_descriptions(server)
    assert len(sent) == 40 and cut(grid, "dropped") == {name for name, text in sent.items() if not text}
    assert cut(done.json[0]["trigger_grid"], "dropped") == cut(grid, "dropped") and not grid["undercounted"]
    assert [row["owner"] for row in grid["rows"]] == ["job-00"], "a skill that was only named gets no figures"
    assert (
        "No row for job-39. A skill whose description is dropped" in done.err and "listing budget dropped" in done.err
    )


def test_wide_characters_get_a_warning_since_they_drop_more_than_is_reported(project, server):
    write_skill(project, "job-00")
    for number in range(1, 21):
        write_skill(project, f"job-{number:02}", "語" * 900, has_set=False)
    done, grid = run_grid(project, server)
    assert cut(grid, "dropped") < {name for name, text in sent_descriptions(server).items() if not text}
    assert len(grid["undercounted"]) == 20 and "may drop descriptions that are not named here" in done.err
