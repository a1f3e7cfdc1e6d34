"""Finds the agents' real programs, and points a project at the scripted servers."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.replies import Say, call
from tests.support.vendors.script import Answer
from tests.support.vendors.server import KEY, as_answer

PINNED = Path(__file__).parents[3] / ".ci/agents/node_modules/.bin"
"""Where .ci/run installs them."""
REQUIRED = "REQUIRE_AGENTS" in os.environ
AGENTS = ("claude", "codex", "gemini", "opencode")
OTHERS = AGENTS[1:]


def program_folders(agent):
    """The folders that the agent needs on PATH. The test is skipped without them, or fails where they are required."""
    programs = {"gemini": ["gemini", "node"], "opencode": ["opencode", "rg"]}.get(agent, [])
    found = [shutil.which(name, path=f"{PINNED}{os.pathsep}{os.environ['PATH']}") for name in programs]
    if not all(found) or (agent == "codex" and not find_spec("openai_codex")):
        (pytest.fail if REQUIRED else pytest.skip)(f"{agent} is not installed; .ci/run installs it")
    return [str(Path(program).parent) for program in found]


def equip(project, vendors, *agents):
    """Gives the project these agents, with a dummy key for the scripted server."""
    folders = [folder for agent in agents for folder in program_folders(agent)]
    project.env["PATH"] = os.pathsep.join([project.env["PATH"], *folders])
    project.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{vendors.url}/v1"}
    project.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": vendors.url}


def for_messages_api(script):
    """A script in common terms, as one for the scripted Messages API."""

    def respond(request):
        reply = as_answer(script(request), request)
        if not isinstance(reply, Answer):
            return reply
        blocks = [
            {"type": "text", "text": each} if isinstance(each, str) else call(each[0], **each[1])
            for each in reply.blocks
        ]
        stop = {"output_limit": "max_tokens", "refused": "refusal"}.get(reply.ending)
        broken = {"cut": reply.ending == "cut", "stall": reply.ending == "stall"}
        return Say(blocks, stop, reply.tokens_in, reply.tokens_out, model=reply.model, **broken)

    return respond
