"""A rough price for a trial, from the size of what it is sent."""

from skill_eval.agents.claude_code.pricing import usage_of
from skill_eval.core.question import Question
from skill_eval.core.text import BYTES_PER_TOKEN, estimated_tokens
from skill_eval.core.trial import Trial

REQUESTS = 3
"""The requests of a typical trial. The first writes the prompt to the cache, and the others read it."""
CLAUDE_CODES_TOKENS, OUTPUT_TOKENS = 6000, 600
_JUDGE_TOKENS = {"input_tokens": 4000, "output_tokens": 800}
_USER_TOKENS = {"input_tokens": 3000, "output_tokens": 200}


def trial_usd(trial: Trial) -> float:
    size = CLAUDE_CODES_TOKENS + _own_bytes(trial) // BYTES_PER_TOKEN
    first = usage_of(trial.model, {"cache_creation_input_tokens": size, "output_tokens": OUTPUT_TOKENS})
    later = usage_of(trial.model, {"cache_read_input_tokens": size})
    turn_usd = first.cost_usd + (REQUESTS - 1) * later.cost_usd
    if trial.user is None:
        return turn_usd * len(trial.prompts)
    message_usd = usage_of(trial.stand_in_model, _USER_TOKENS).cost_usd
    return turn_usd * len(trial.prompts) + (turn_usd + message_usd) * trial.user.max_turns


def judging_usd(model: str) -> float:
    return usage_of(model, _JUDGE_TOKENS).cost_usd


def question_usd(question: Question, model: str) -> float:
    size = estimated_tokens(f"{question.system}{question.prompt}{question.answer_schema}")
    return usage_of(model, {"input_tokens": size, "output_tokens": question.writing_tokens}).cost_usd


def _own_bytes(trial: Trial) -> int:
    """The size of the prompts, the instructions, the project's rules and the body of a skill that the agent is to load."""
    loaded = tuple(f"/{skill}/SKILL.md" for skill in trial.skills if not trial.stop_when_fired)
    if trial.slash_command:
        loaded += tuple(f"{prompt.split()[0]}/SKILL.md" for prompt in trial.prompts if prompt.startswith("/"))
    rules = (path for path in trial.context if path.endswith(".md") and not path.startswith(".claude/skills/"))
    files = [trial.context[path] for path in rules]
    files += [blob for path, blob in (trial.context | trial.outside_files).items() if path.endswith(loaded)]
    return len("".join((*trial.prompts, trial.instructions)).encode()) + sum(blob.size for blob in files)
