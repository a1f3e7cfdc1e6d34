"""The direct judge gets through a company's network as the agents do."""

import json
import select
import socket
import socketserver
import ssl
import threading

import pytest
import trustme

from skill_eval.agents.shared.network import proxy_for
from tests.support.server import Server
from tests.support.trials import ask_judge

pytestmark = pytest.mark.slow


class Socks(socketserver.BaseRequestHandler):
    """Joins every connection to the scripted server, whatever address it asks for."""

    def handle(self):
        self.request.recv(64)
        self.request.sendall(b"\x05\x00")
        self.request.recv(512)
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        self.server.used = True
        with socket.create_connection(self.server.target) as target:
            other = {self.request: target, target: self.request}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def set_in_settings(project, **variables):
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").write_text(json.dumps({"env": variables}))


def is_asked_directly(project, server):
    server.judge = lambda request: request.structured({"ok": True})
    (reply,) = ask_judge(project, ["Is it?"])
    return reply.value == {"ok": True} and not server.requests[-1].tools


def test_a_proxy_in_settings_json_is_used(project, server):
    with Server() as proxy:
        set_in_settings(project, HTTP_PROXY=proxy.url)
        assert is_asked_directly(project, proxy)
    assert proxy.requests[0].path.startswith(server.url) and not server.requests


def test_a_socks_proxy_is_used(project, server):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads, proxy.target, proxy.used = True, server.server_address, False
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        project.env["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.server_address[1]}"
        assert is_asked_directly(project, server) and proxy.used
        proxy.shutdown()


def test_a_private_authority_and_a_client_certificate_are_used(project):
    authority, tls, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Server()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    client, paths = authority.issue_cert("dev@example.com"), [str(project.home / name) for name in "abc"]
    for pem, path in zip((authority.cert_pem, client.cert_chain_pems[0], client.private_key_pem), paths, strict=True):
        pem.write_to_path(path)
    names = ("NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
    set_in_settings(
        project, ANTHROPIC_BASE_URL=server.url.replace("http", "https"), **dict(zip(names, paths, strict=True))
    )
    with server:
        assert is_asked_directly(project, server)


def test_where_only_claude_code_gets_through_the_judge_goes_through_it(project, server):
    project.env["ALL_PROXY"] = "socks4://127.0.0.1:1"
    server.judge = lambda request: request.structured({"ok": True})
    assert ask_judge(project, ["Is it?"])[0].value == {"ok": True}
    assert server.requests[-1].tools == ["StructuredOutput"]


@pytest.mark.parametrize(
    ("bypass", "is_proxied"),
    [("", True), ("*", False), ("a.test, .example.com", False), ("api.example.com:8443", False), ("ample.com", True)],
)
def test_no_proxy(bypass, is_proxied):
    found = proxy_for("https://api.example.com:8443", {"https_proxy": "proxy.test:80", "NO_PROXY": bypass})
    assert found == ("http://proxy.test:80" if is_proxied else None)
