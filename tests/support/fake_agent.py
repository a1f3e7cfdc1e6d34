"""An agent that runs nothing, for unit tests of the engine. It implements agents/protocol.py and no more."""

import asyncio
import itertools
from contextlib import asynccontextmanager

from skill_eval.agents.protocol import Runners
from skill_eval.core.agent import AgentProfile
from skill_eval.core.question import Reply
from skill_eval.core.transcript import ToolAction, ToolCall, Transcript, Usage
from skill_eval.core.trial import Trial

_ids = itertools.count()


def answered(text="Done.", cost_usd=0.01, steps=()):
    return Transcript(id=str(next(_ids)), status="ok", replies=[text], steps=steps, usage=Usage(cost_usd=cost_usd))


def outage(**more):
    return Transcript(id=str(next(_ids)), status="outage", error="The API is down.", retry=True, **more)


def loading(skill):
    return answered(steps=[ToolCall(name="open_skill", input={}, action=ToolAction(kind="load_skill", skill=skill))])


async def settled():
    """Lets every task run until it has to wait."""
    for _ in range(30):
        await asyncio.sleep(0)


class FakeExecutor:
    def __init__(self, respond):
        self.respond, self.trials, self.stops = respond, [], 0
        self.running = self.most_at_once = 0

    async def run(self, trial, listener, turn):
        await turn
        self.trials.append(trial)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        await settled()
        self.running -= 1
        return self.respond(trial)

    def stop_all(self):
        self.stops += 1


class FakeJudge:
    model, is_deterministic = "judge", False

    def __init__(self, *replies):
        """After its replies, it passes everything."""
        self.replies, self.questions = list(replies), []

    def warm_up(self):
        pass

    async def ask(self, question):
        self.questions.append(question)
        if self.replies:
            return self.replies.pop(0)
        return Reply(value={row: {"verdict": "pass"} for row in question.answer_schema["properties"]})


class FakeAgent:
    """It is its own connection."""

    version, endpoint = "1", {}

    def __init__(self, respond=lambda trial: answered(), **profile):
        self.profile = AgentProfile(name="claude", program="The fake", **profile)
        self.executor, self.judge, self.connections = FakeExecutor(respond), FakeJudge(), 0

    def make_trial(self, plan, case, arm):
        skills = () if case.is_scenario else arm.subject.skill_names
        body = arm.subject.body if arm.subject else ""
        return Trial(prompts=case.conversation.prompts, model="model", instructions=body, skills=skills)

    def probe_prompt(self, skill):
        return "probe"

    def describe_call(self, name, arguments):
        return ToolAction(kind="other")

    def why_case_not_measured(self, case):
        return None

    def why_row_not_measured(self, row):
        return None

    def estimate_trial_usd(self, trial):
        return 0.01

    def estimate_judging_usd(self):
        return 0

    def model_id(self, model):
        return model

    def api_model(self, model):
        return model

    @asynccontextmanager
    async def runners(self, hidden):
        self.connections += 1
        yield Runners(self.executor, self.judge, jobs=4)
