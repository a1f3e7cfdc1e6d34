"""The proxy that a sandbox's commands reach the network through."""

import asyncio
import os
import tempfile
from pathlib import Path

import pytest

from skill_eval.execution.proxy import Proxy
from tests.support.packages import web_server

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(os.name != "posix", reason="it listens on a Unix socket")]


async def ask(proxy, request):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with proxy.listening(socket := Path(folder, "proxy")):
            reader, writer = await asyncio.open_unix_connection(socket)
            writer.write(f"{request} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            reply = await reader.read()
            writer.close()
            return reply.decode()


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("http://API.example.test/a", True),
        ("http://a.b.example.invalid/a", True),
        ("http://example.invalid/a", False),
        ("http://api.example.test.other.test/a", False),
        ("http://api.example.test@other.test/a", False),
    ],
)
async def test_listed_hosts_go_on_through_the_users_own_proxy(url, is_allowed):
    blocked = []
    with web_server({url: b"PAGE"}) as upstream:
        proxy = Proxy(["api.example.test", "*.example.invalid"], lambda url: upstream.url, blocked.append)
        reply = await ask(proxy, f"GET {url}")
    assert (reply.endswith("PAGE"), upstream.asked == [url], not blocked) == (is_allowed,) * 3


async def test_a_request_that_makes_no_sense_gets_an_error():
    assert "502" in await ask(Proxy(["a"], lambda url: None, print), "CONNECT a:port")
