"""Reads a diff from GitHub's API. GITHUB_API_URL names another server."""

import json
import os
import urllib.request
from http.client import HTTPException
from urllib.parse import quote

from skill_eval.core.files import as_text

TIMEOUT_S = 30
MAX_BYTES = 20_000_000
MAX_LISTED_FILES = 300


class Unavailable(Exception):
    """GitHub did not give the whole diff. The message says why."""


def fetch_diff(repo: str, base: str | None, head: str) -> str:
    """The diff from `base` to `head`; without a base, that of the one commit."""
    route = f"compare/{quote(base)}...{quote(head)}" if base else f"commits/{quote(head)}"
    url = f"{(os.environ.get('GITHUB_API_URL') or 'https://api.github.com').rstrip('/')}/repos/{repo}/{route}"
    try:
        request = urllib.request.Request(url, headers={"Accept": "application/vnd.github.diff"})
        if token := os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(request, timeout=TIMEOUT_S) as response:
            text = as_text(response.read(MAX_BYTES))
            if response.length:
                raise Unavailable("only part of the diff arrived")
    except (OSError, HTTPException, ValueError) as error:
        raise Unavailable(str(error)) from error
    return text if text.startswith("diff --git ") else _from_json(text)


def _from_json(text: str) -> str:
    """A diff from the JSON that a server sends when it ignores the media type."""
    try:
        entries = json.loads(text)["files"]
        files = [(file["filename"], file.get("patch", "(no text shown)")) for file in entries]
    except (ValueError, TypeError, KeyError) as error:
        raise Unavailable("the reply is not a diff") from error
    # GitHub leaves out the patch of a large file, and every file past its limit. A binary file has no changed lines.
    if len(files) >= MAX_LISTED_FILES or any(file.get("changes") and "patch" not in file for file in entries):
        raise Unavailable("the reply leaves out part of the diff")
    return "".join(f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n{patch}\n" for name, patch in files)
