"""The only way out of a sandbox: an HTTP proxy that lets commands reach the hosts that their scenario lists."""

import asyncio
import base64
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

_HOP_HEADERS = (b"proxy-authorization:", b"proxy-connection:", b"connection:")


@dataclass
class Proxy:
    hosts: Collection[str]
    """Names, or patterns such as *.example.com."""
    upstream: Callable[[str], str | None]
    """From a URL to the user's own proxy for it, if there is one."""
    on_blocked: Callable[[str], None]
    """Is told each host and port that was refused."""

    @asynccontextmanager
    async def listening(self, socket: Path) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self._serve, socket)
        try:
            yield
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await self._forward(reader, writer)
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            writer.write(_refusal("502 Bad Gateway", "The host could not be reached"))
        finally:
            writer.close()

    async def _forward(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request_line, *headers = (await reader.readuntil(b"\r\n\r\n")).strip().split(b"\r\n")
        method, target, version = request_line.decode("ascii").split()
        is_tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if is_tunnel else target)
        host, port = url.hostname or "", _port(url)
        if not any(fnmatchcase(host, allowed) for allowed in self.hosts):
            self.on_blocked(f"{host}:{port}")
            writer.write(_refusal("403 Forbidden", "Connection blocked by network allowlist"))
            return
        headers = [header for header in headers if not header.lower().startswith(_HOP_HEADERS)]
        if not is_tunnel:
            headers.append(b"Connection: close")  # a further request on this connection might be for another host
        if upstream := self.upstream(url.geturl()):
            via = urlsplit(upstream)
            far_reader, far_writer = await asyncio.open_connection(via.hostname, _port(via), ssl=via.scheme == "https")
            far_writer.write(b"\r\n".join([request_line, *headers, *_login(via), b"\r\n"]))
        elif is_tunnel:
            far_reader, far_writer = await asyncio.open_connection(host, port)
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            far_reader, far_writer = await asyncio.open_connection(host, port)
            path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
            far_writer.write(b"\r\n".join([f"{method} {path} {version}".encode(), *headers, b"\r\n"]))
        sending = asyncio.create_task(_copy(reader, far_writer))
        try:
            await _copy(far_reader, writer)
        finally:
            sending.cancel()
            far_writer.close()


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _login(proxy: SplitResult) -> list[bytes]:
    if proxy.username is None:
        return []
    secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [b"Proxy-Authorization: Basic " + base64.b64encode(secret.encode())]


def _refusal(status: str, text: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(text) + 1}\r\nConnection: close\r\n\r\n{text}\n".encode()


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            target.write(data)
            await target.drain()
        if target.can_write_eof():
            target.write_eof()
