"""One suite for the Agent protocol. Each test runs on every agent's real program, against a scripted server."""

import pytest

from tests.support.vendors.bench import Bench
from tests.support.vendors.programs import AGENTS, OTHERS


@pytest.fixture(params=AGENTS)
def bench(request, project, server, vendors):
    return Bench(request.param, project, server, vendors)


@pytest.fixture(params=OTHERS)
def confined(request, project, server, vendors):
    """For what the relay does. tests/e2e/ has the same for Claude Code, which handles its API by itself."""
    return Bench(request.param, project, server, vendors)
