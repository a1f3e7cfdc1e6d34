"""Tiny packages of our own, and indexes that serve them, so that no test needs a registry."""

import importlib.metadata
import io
import json
import re
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def offer_wheel(project, name, source, version="1.0"):
    """Puts a one-module wheel into a folder that the user's pip configuration names as its only source."""
    (folder := project.home / "wheels").mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    (config := project.home / "pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {folder}\n")
    project.env["PIP_CONFIG_FILE"] = str(config)


@contextmanager
def web_server(pages):
    """Serves `pages`, by path, on loopback. The paths that were asked for are in its `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = pages.get(self.path, b"")
            self.send_response(200 if self.path in pages else 404)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def npm_registry(project, name, source):
    """A registry with one package, which the user's .npmrc names."""
    manifest, archive, pages = {"name": name, "version": "1.0.0"}, io.BytesIO(), {}
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for file, text in {"package.json": json.dumps(manifest), "index.js": source}.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    with web_server(pages) as server:
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{server.url}/{name}.tgz"}}}
        pages[f"/{name}"] = json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}).encode()
        pages[f"/{name}.tgz"] = archive.getvalue()
        (project.home / ".npmrc").write_text(f"registry={server.url}/\n")
        yield server


def offer_installed(project, *names):
    """Offers packages of this Python, packed up as wheels again."""
    offer_wheel(project, "placeholder", "")
    for package in map(importlib.metadata.distribution, names):
        tag = re.search(r"Tag: (.+)", package.read_text("WHEEL"))[1]
        file = f"{package.name.replace('-', '_')}-{package.version}-{tag}.whl"
        with zipfile.ZipFile(project.home / "wheels" / file, "w") as wheel:
            for path in (path for path in package.files if path.suffix != ".pyc" and ".." not in path.parts):
                wheel.write(path.locate(), str(path))
