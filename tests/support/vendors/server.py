"""OpenAI's and Google's APIs, scripted, on loopback. The replies are test data, never a measurement."""

import json
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

from tests.support.server import Server
from tests.support.vendors.apis import api_at
from tests.support.vendors.dialects import spelt
from tests.support.vendors.script import Answer, Do, Error, answer

KEY = "dummy-vendor-key-4f1c"


class Request:
    def __init__(self, api, headers, path):
        self.body, self.headers, self.path, self.at = api.body, headers, path, time.time()
        self.model, self.tools, self.results, self.prompts = api.model, api.tools, api.results, api.prompts
        self.text = "\n".join(api.texts)
        self.errors = api.errors

    @property
    def prompt(self):
        return self.prompts[0]

    @property
    def key(self):
        return self.headers.get("x-goog-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def schema(self):
        """The shape that a judge's request asks for; None for an agent's request."""
        _, found, rest = self.text.partition("It must fit this JSON Schema:\n")
        return json.JSONDecoder().raw_decode(rest)[0] if found else None

    def verdicts(self, verdict, evidence=""):
        """A judge's reply that gives every row the same verdict, in the code fence that models like to add."""
        row = {"evidence": evidence, "reason": f"scripted {verdict}", "verdict": verdict}
        return f"```json\n{json.dumps(dict.fromkeys(self.schema['properties'], row))}\n```"


def as_answer(reply, request):
    """A script's reply as an Answer, with each tool call as a name and an input."""
    if isinstance(reply, str | Do):
        reply = answer(reply)
    if not isinstance(reply, Answer):
        return reply
    return replace(reply, blocks=[spelt(block, request) if isinstance(block, Do) else block for block in reply.blocks])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.other_paths.append(self.path)
        self._send_error(Error(404, {"error": {"message": "Unknown path."}}))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        if not (api := api_at(self.path)):
            return self.do_GET()
        api = api(json.loads(raw), self.path)
        request = Request(api, {name.lower(): value for name, value in self.headers.items()}, self.path)
        reply = self.server.answer_to(request, api)
        if isinstance(reply, Error):
            return self._send_error(reply)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in api.events(reply):
            name = f"event: {event['type']}\r\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\r\n\r\n".encode())
        return self.server.closing.wait(120 if reply.ending == "stall" else 0)

    def _send_error(self, error):
        data = json.dumps(error.body).encode()
        self.send_response(error.status)
        for name, text in {"content-type": "application/json", "content-length": len(data), **error.headers}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)


class VendorServer(Server):
    """Set `agent` and `judge` to functions from a Request to a str, a Do, an Answer or an Error."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.key = KEY
        self.other_paths = []

    def answer_to(self, request, api):
        self.requests.append(request)
        try:
            if request.key != self.key:
                return api.errors["bad key"]
            if refused := api.refusal():
                self.refused.append(refused.body)
                return refused
            return as_answer((self.judge if request.schema else self.agent)(request), request)
        except Exception as error:
            self.crashes.append(error)
            return Error(400, {"error": {"message": f"the script crashed: {error!r}"}})
