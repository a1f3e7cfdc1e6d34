"""Keeps the pages of each file in the store, so that a file is drawn once and the judge sees the same images again."""

import hashlib
import os
import threading
from collections import defaultdict

from skill_eval.content.documents.content import Kind
from skill_eval.content.documents.libreoffice import find_libreoffice
from skill_eval.content.documents.rendering import Rendering, render
from skill_eval.core.record import digest
from skill_eval.storage.store import Store

RENDERING_VERSION = 1
"""Raise it when a change in content/documents/ changes how a file is drawn."""
AT_ONCE = min(4, os.cpu_count() or 1)

_room = threading.Semaphore(AT_ONCE)
_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_failures: dict[str, Rendering] = {}
"""Not stored, since a failure may be the machine's, and pass. One process does not try a file twice."""


def rendering_key(file_digest: str, can_draw: bool) -> str:
    """The store key of the pages of the file with this SHA-256."""
    return digest("pages", RENDERING_VERSION, file_digest, str(can_draw))


def rendering_of(kind: Kind, data: bytes) -> Rendering:
    """A file's pages, from the store if they are there."""
    store = Store()
    can_draw = kind != "office" or find_libreoffice() is not None
    key = rendering_key(hashlib.sha256(data).hexdigest(), can_draw)
    with _locks[key]:
        if known := _failures.get(key) or store.get("images", key, Rendering):
            return known
        with _room:
            rendering = render(kind, data)
        if rendering.failure:
            _failures[key] = rendering
        else:
            store.put("images", key, rendering)
        return rendering
