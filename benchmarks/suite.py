"""The generated plugin suite, and the scripted model that answers it."""

import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.plugins import graders, has_plugin, is_their_judge, make_plugin, regex
from tests.support.project import Project
from tests.support.server import Server, call, say

LATENCY_S = 1
OURS = [sys.executable, "-m", "skill_eval"]
RUN = [*OURS, "run", ".", "--max-cost-usd", "100"]  # The largest suite passes the default cap, in scripted dollars.
CRITERIA = {"sailor": "Greets like a sailor.", "polite": "Is polite.", "brief": "Is brief."}


def agent(request):
    time.sleep(LATENCY_S)
    if is_their_judge(request):
        return "PASS" if "AHOY" in request.text or "sailor" not in request.text else "FAIL"
    if has_plugin(request) and not request.results:
        return say(call("Skill", skill="demo:greet"))
    return f"{'AHOY' if request.results else 'Hello'}, guest {uuid.uuid4().hex}."


def judge(request):
    time.sleep(LATENCY_S)
    verdicts = ["pass" if "AHOY" in request.prompt else "fail", "pass", "pass"]
    rows = zip(request.schema["properties"], verdicts, strict=True)
    return request.structured({name: {"evidence": "", "reason": "scripted", "verdict": word} for name, word in rows})


def is_judging(request):
    return bool(request.schema) or is_their_judge(request)


def case(ending):
    judged = {name: {"type": "llm", "criteria": text + ending} for name, text in CRITERIA.items()}
    return {"runs": 3, "graders": graders(ahoy=regex("AHOY"), **judged)}


@contextmanager
def generated(cases, own_rubrics=False):
    endings = [f" This is guest {number}." if own_rubrics else "" for number in range(cases)]
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        server.agent, server.judge = agent, judge
        project = Project(Path(folder).resolve(), server)
        make_plugin(project, {f"greet-guest-{number}": case(ending) for number, ending in enumerate(endings)})
        yield project, server
