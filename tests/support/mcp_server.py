"""A small MCP server for tests: on stdio, or on loopback when it is given `http`. Tests copy it into their sets."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOOLS = ("find", "send", "show", "spawn", "crash")


def output_of(tool, arguments, headers):
    if tool == "crash":
        sys.exit("the disk is on fire")
    if tool == "spawn":
        detached = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [sys.executable, "-c", "import time; time.sleep(300)"]
        return f"pids {os.getpid()} {subprocess.Popen(command, start_new_session=True, **detached).pid}"
    if tool == "show":
        beside = sorted(path.name for path in Path(__file__).parent.iterdir())
        facts = {"args": sys.argv[1:], "env": dict(os.environ), "cwd": str(Path.cwd()), "beside": beside}
        return json.dumps(facts | {"headers": headers})
    return f"real {tool} {json.dumps(arguments)}"


def reply_to(request, headers):
    if "id" not in request:
        return None
    reply, parameters = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}, "resources": {}}, "serverInfo": {"name": "test", "version": "1"}}
        return reply | {"result": {"protocolVersion": parameters["protocolVersion"], **about}}
    if request["method"] == "tools/list":
        tools = [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in TOOLS]
        return reply | {"result": {"tools": tools}}
    if request["method"] == "resources/list":
        return reply | {"result": {"resources": [{"uri": "test://guide", "name": "guide"}]}}
    if request["method"] == "resources/read":
        return reply | {"result": {"contents": [{"uri": "test://guide", "text": "the real guide"}]}}
    if request["method"] == "tools/call":
        text = output_of(parameters["name"], parameters.get("arguments", {}), headers)
        return reply | {"result": {"content": [{"type": "text", "text": text}]}}
    return reply | {"error": {"code": -32601, "message": "no such method"}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.send_error(405)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = reply_to(request, {name.lower(): value for name, value in self.headers.items()})
        data = json.dumps(reply).encode() if reply else b""
        self.send_response(200 if reply else 202)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
    for line in sys.stdin:
        if reply := reply_to(json.loads(line), {}):
            print(json.dumps(reply), flush=True)
