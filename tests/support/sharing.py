"""A teammate's machine, and the contents of an export."""

import gzip
import json

from tests.support.project import Project


def teammate_of(project, server, folder):
    """A clone at another path, with another home, store, temporary folder and key."""
    folder.mkdir(parents=True, exist_ok=True)
    other = Project(folder.resolve(), server)
    other.env["ANTHROPIC_API_KEY"] = "another-dummy-key"
    other.git("remote", "add", "origin", project.root)
    other.git("fetch", "-q", "origin")
    other.git("checkout", "-q", "-B", "main", "origin/main")
    return other


def unpacked(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def repacked(path, change):
    document = unpacked(path)
    change(document)
    path.write_bytes(gzip.compress(json.dumps(document, separators=(",", ":")).encode()))
