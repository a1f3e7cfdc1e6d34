"""A scripted Messages API on loopback. Its replies are test data, never a measurement."""

import base64
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.replies import Fail, PromptCache, Say, blocks_of, call, events_of, message_for, say
from tests.support.strictness import MODELS, images_in, refusal

__all__ = ["Fail", "RateLimit", "Request", "Say", "Server", "call", "say"]


class RateLimit:
    """Admits so many requests at once, over all the scripts that it guards, and refuses the rest."""

    def __init__(self, at_once):
        self._room, self.refused = threading.Semaphore(at_once), []

    def guard(self, reply):
        def answer(request):
            if not self._room.acquire(blocking=False):
                self.refused.append(request)
                return Fail(429, "rate_limit_error")
            try:
                return reply(request)
            finally:
                self._room.release()

        return answer


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(b.get("text") or b.get("thinking") or _text(b.get("content", "")) for b in content)


@dataclass
class Request:
    body: dict
    headers: dict
    size: int
    at: float
    path: str

    @property
    def system(self):
        return _text(self.body.get("system", ""))

    @property
    def text(self):
        """Everything that the model can read, but for the tool definitions."""
        return "\n".join([self.system, *(_text(m["content"]) for m in self.body["messages"])])

    @property
    def prompt(self):
        """The user's first message, without the reminders that Claude Code puts around it."""
        texts = [block["text"] for block in blocks_of(self.body["messages"][0]["content"]) if "text" in block]
        return next((text for text in reversed(texts) if not text.startswith("<system-reminder>")), "").strip()

    @property
    def images(self):
        """The content of each image."""
        return [base64.b64decode(source["data"]) for source in images_in(self.body)]

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", []) if tool["name"] != "DeferredToolPlaceholder"]

    @property
    def results(self):
        """The text of each tool result so far."""
        blocks = [b for m in self.body["messages"] if isinstance(m["content"], list) for b in m["content"]]
        return [_text(b.get("content", "")) for b in blocks if b["type"] == "tool_result"]

    @property
    def cwd(self):
        return re.search(r"[Ww]orking directory: (.+)", self.text)[1].strip()

    @property
    def schema(self):
        """The shape that a judge request asks for, by either route; None for an agent's request."""
        for tool in self.body.get("tools", []):
            if tool["name"] == "StructuredOutput":
                return tool["input_schema"]
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    def structured(self, value, **options):
        if "StructuredOutput" in self.tools:
            return say(call("StructuredOutput", **value), **options)
        return say(json.dumps(value), **options)

    def verdicts(self, verdict, evidence="", **options):
        """A judge's reply that gives every row the same verdict."""
        row = {"evidence": evidence, "reason": f"scripted {verdict}", "verdict": verdict}
        return self.structured(dict.fromkeys(self.schema["properties"], row), **options)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        if "count_tokens" in self.path:
            return self._json(200, {"input_tokens": 100})
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(json.loads(raw), headers, len(raw), time.time(), self.path)
        reply = self.server.answer(request)
        if isinstance(reply, Fail):
            return self._json(reply.status, reply.body, reply.headers)
        return self._reply(request, say(reply) if isinstance(reply, str) else reply)

    def _reply(self, request, reply):
        message = message_for(request.body, reply, self.server.cache)
        if not request.body.get("stream"):
            if reply.error:
                return self._json(529, Fail(529, reply.error).body)
            return None if reply.cut else self._json(200, message)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for name, data in events_of(message):
            if name == "content_block_stop" and data["index"] and (reply.cut or reply.stall or reply.error):
                if reply.error:
                    self._event("error", Fail(200, reply.error).body)
                return self.server.closing.wait(120 if reply.stall else 0)
            self._event(name, data)
        return None

    def _event(self, name, data):
        self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode())

    def _json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    """Set `agent` and `judge` to functions from a Request to a str, a Say or a Fail."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.crashes = []
        self.refused = []
        """Why requests were refused before the script saw them."""
        self.models = set(MODELS)
        self.cache = PromptCache()
        self.closing = threading.Event()
        self.agent = lambda request: "Done."
        self.judge = lambda request: request.verdicts("pass")

    def answer(self, request):
        self.requests.append(request)
        try:
            if refused := refusal(request.body, self.models):
                self.refused.append(refused.message)
                return refused
            return (self.judge if request.schema else self.agent)(request)
        except Exception as error:
            self.crashes.append(error)
            return Fail(400, "invalid_request_error", f"the script crashed: {error!r}")

    def barrier(self, parties):
        """Holds replies back until that many trials have got as far."""
        return threading.Barrier(parties, timeout=60)

    @property
    def agent_requests(self):
        return [request for request in self.requests if not request.schema]

    @property
    def judge_requests(self):
        return [request for request in self.requests if request.schema]

    def handle_error(self, request, client_address):
        """A client that hangs up is an ordinary event here."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
