"""How a target that was not run appears among the results of the others. It has a verdict, and no figures."""

from skill_eval.project.skips import Skipped
from skill_eval.report.markdown import escape

NOT_RUN_STATUS = "INCOMPLETE"


def skipped_document(skipped: Skipped) -> dict[str, object]:
    """Its entry in the list that --json prints, with its verdict and name under the keys that results have."""
    return {
        "not_run": True,
        "verdict": {"status": NOT_RUN_STATUS, "headline": skipped.headline, "summary": skipped.problem},
        "technical": {"scope": {"subject": skipped.name}},
    }


def skipped_markdown(skipped: Skipped) -> str:
    lines = [f"- {escape(line)}" for line in skipped.problem.splitlines() if line.strip()]
    return "\n".join(
        [f"# {escape(skipped.name)}: {NOT_RUN_STATUS}", "", f"**{escape(skipped.headline)}**", "", *lines, ""]
    )
