"""The tools and limits of cases whose files name none."""

from skill_eval.agents.claude_code.tools import READ_TOOLS
from skill_eval.core.case import Limits, Tools

TRIGGER_LIMITS = Limits(max_turns=6, timeout_s=120)

# For formats whose tasks expect files to be written.
TASK_TOOLS = Tools(offered=(*READ_TOOLS, "Edit", "Write"), takes_grants=True)
TASK_LIMITS = Limits(max_turns=50, timeout_s=900)
