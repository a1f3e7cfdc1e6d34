import time

import pytest

from tests.support.project import SHORT, SKILL, has_skill, until
from tests.support.server import say

pytestmark = pytest.mark.slow


def test_watch_follows_saves_until_its_money_is_spent(project, server):
    def save(text):
        project.write("skills/terse/.SKILL.md.swp", SKILL + text).replace(project.skill / "SKILL.md")

    def printed(text, times=1):
        until(lambda: log.read_text().count(text) >= times)

    project.make()
    log = project.root / "watch.log"
    server.agent = lambda request: say(SHORT, tokens_in=50_000, tokens_out=0, stall="SLOW" in request.text)  # $0.10
    command = ("watch", "terse", "--trials", "1", "--max-cost-usd", "0.45")
    with log.open("w") as file, project.start(*command, stdout=file, stderr=file) as process:
        printed("Watching for changes")
        criteria = (project.evals / "criteria.json").read_text()
        project.write("skills/terse/evals/criteria.json", criteria[:20])
        printed("Waiting for the next save")
        project.write("skills/terse/evals/criteria.json", criteria)
        printed("Watching for changes", 2)
        assert len(server.requests) == 2
        save("SLOW")
        until(lambda: len(server.requests) == 3)
        for number in range(5):
            save(f"EDIT-{number}")
        printed("Watching for changes", 3)
        time.sleep(1)  # long enough for its own outputs to set it off
        assert log.read_text().count("Watching for changes") == 3 and "was cancelled" in log.read_text()
        assert len(server.requests) == 4 and "EDIT-4" in server.requests[-1].text
        assert "$0.40 of $0.45 spent" in log.read_text(), "the cancelled trial counts too"
        save("ONE-MORE")
        until(lambda: process.poll() is not None or len(server.requests) == 5)
        save("AND-ANOTHER")
        assert process.wait(60) == 3
    assert sum(not has_skill(request) for request in server.requests) == 1 and len(server.requests) <= 5
    assert (project.evals / "partial/report.html").exists() and not project.history()
