"""report and show, on the machine that ran the eval and on a teammate's."""

import pytest

from tests.support.project import CONCISE, LONG, NO_LEAK, SECRET, SKILL, has_skill, scenarios


@pytest.mark.slow
def test_saved_results_render_again_with_or_without_their_transcripts(project, server):
    project.make(scenarios(f"deploy {SECRET}"), [CONCISE, NO_LEAK])
    project.make(name="unmeasured")
    assert project.cli("report", "terse").code == 2
    server.agent = lambda request: f"It is {SECRET}\x1b[2J" if has_skill(request) else LONG
    assert project.run().code == project.run().code == 1
    assert project.run("--reuse").technical["last_run"]["changes"][0]["delta"] == 0
    page = project.evals / "report.html"
    first, requests = page.read_text("utf-8"), len(server.requests)
    page.unlink()
    assert project.cli("report", "terse").code == 0 and page.read_text("utf-8") == first and LONG in first

    shown = project.cli("show", "terse", "deploy", "--trial", "2").out
    assert "Trial 2, without the skill: failed concise (score 0)" in shown and "Trial 1" not in shown
    assert "It is [secret masked]" in shown and "Wanted: The answer has at most 8 words." in shown
    assert SECRET[10:22] not in shown + first and "\x1b" not in shown
    assert "Did you mean 'deploy'?" in project.cli("show", "terse", "deplo").err

    project.commit()
    project.git("clone", ".", teammate := project.root.parent / "teammate")
    project.env["SKILL_EVAL_CACHE"] = str(project.home / "another")
    assert "absent" in project.cli("report", "terse", cwd=teammate).out
    theirs = (teammate / "skills/terse/evals/report.html").read_text("utf-8")
    assert "transcripts are not on this machine" in theirs and LONG not in theirs and "Score over 2 runs" in theirs

    (teammate / "skills/terse/SKILL.md").write_text(SKILL + "More.")
    assert project.cli("report", cwd=teammate).code == 0 and len(server.requests) == requests
    catalogue = (teammate / "reports/index.html").read_text("utf-8")
    expected = ('href="../skills/terse/evals/report.html"', "Stale: the skill changed", "Not measured yet", "<polyline")
    assert all(text in catalogue for text in expected)
