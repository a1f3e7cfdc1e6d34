"""Seals an entry of the store with its own key, so that it can travel although it holds planted secrets.

A trial's key is a digest of all that the trial was given, secrets included. Whoever can work it out has them already.
A masked transcript would not do for reuse: it could be graded otherwise, and a leak in it would pass.
"""

import hashlib
import posixpath
import stat
import zlib
from pathlib import PurePosixPath, PureWindowsPath

from skill_eval.core.transcript import Transcript

MAX_ENTRY_BYTES = 256_000_000


def sealed(section: str, key: str, content: bytes) -> bytes:
    """The same content always gives the same bytes, so an export that is made again is the same file."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV  # only exports and imported entries need it

    return AESSIV(_cipher_key(key)).encrypt(zlib.compress(content), [section.encode()])


def unsealed(section: str, key: str, data: bytes) -> bytes | None:
    """None if the data is damaged, too large, or was sealed as another entry."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(AESSIV(_cipher_key(key)).decrypt(data, [section.encode()]), MAX_ENTRY_BYTES)
    except (InvalidTag, ValueError, zlib.error):
        return None
    return content if unpacker.eof else None


def _cipher_key(key: str) -> bytes:
    return hashlib.sha512(f"skill-eval seal {key}".encode()).digest()


def stays_in_its_folder(transcript: Transcript) -> bool:
    """Whether making the trial's workspace again, as a command check does, would write nowhere else."""
    inside = {name for changes in (transcript.changes, *transcript.checkpoints) for name in changes}
    around = {name for files in (*transcript.git_changes, *transcript.modes) for name in files or ()}
    if not all(map(_is_plain, inside)) or not all(_is_plain(name.removeprefix("../")) for name in around):
        return False
    for modes in transcript.modes:
        links = {_place(name) for name, mode in modes.items() if stat.S_ISLNK(mode)}
        # Only what the modes name can be a link, and a link is written after everything else.
        if any(not links.isdisjoint(_place(name).parents) for name in modes):
            return False
    return all(map(stays_in_its_folder, transcript.lost_attempts))


def _is_plain(name: str) -> bool:
    """Whether a path leads downwards on every system."""
    parts = name.replace("\\", "/").split("/")
    return "\0" not in name and not PureWindowsPath(name).drive and not {"", ".", ".."} & set(parts)


def _place(name: str) -> PurePosixPath:
    """One spelling of a path, also on a disk that ignores case."""
    return PurePosixPath(posixpath.normpath(f"/trial/workspace/{name}").casefold())
