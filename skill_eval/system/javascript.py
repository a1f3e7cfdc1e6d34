"""JavaScript's regular expressions. The engine has no time limit, so searches run in a process that can be killed."""

import atexit
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress

_SEARCHER = """
import json, sys, regress
for line in sys.stdin:
    pattern, flags, sticky, text, most = json.loads(line)
    data, found, end = text.encode(), [], 0
    for match in regress.Regex(pattern, flags).find_iter(text) or ():
        span = match.range()
        if len(found) == most or (sticky and span.start != end):
            break
        found.append(data[span][:400].decode(errors="ignore"))
        end = max(span.stop, span.start + 1)
    print(json.dumps(found), flush=True)
"""
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_SURROGATE_ESCAPE = re.compile(r"\\\\|\\u([dD][89a-fA-F][0-9a-fA-F]{2})")
_TO_PRIVATE_USE = 0x800
_lock = threading.Lock()
_idle: list["subprocess.Popen[str]"] = []


def _in_units(text: str) -> str:
    """Splits each emoji in two, as JavaScript sees it without the u flag. Private-use characters stand for the halves."""

    def units(match: re.Match[str]) -> str:
        high, low = divmod(ord(match[0]) - 0x10000, 0x400)
        return chr(0xD800 + high + _TO_PRIVATE_USE) + chr(0xDC00 + low + _TO_PRIVATE_USE)

    return _ASTRAL.sub(units, text)


def _for_engine(pattern: str, flags: str, text: str = "") -> tuple[str, str, str]:
    if not {"u", "v"} & set(flags):
        pattern = _SURROGATE_ESCAPE.sub(lambda m: chr(int(m[1], 16) + _TO_PRIVATE_USE) if m[1] else m[0], pattern)
        pattern, text = _in_units(pattern), _in_units(text)
    return pattern, re.sub("[dgy]", "", flags), text


def why_invalid(pattern: str, flags: str = "") -> str | None:
    import regress

    if not re.fullmatch("[dgimsuvy]*", flags) or len(set(flags)) < len(flags):
        return f"'{flags}' are not JavaScript flags. Use each of d g i m s u v y at most once."
    try:
        regress.Regex(*_for_engine(pattern, flags)[:2])
    except regress.RegressError as error:
        fix = "Drop (?i) and set `flags: i`." if "(?i)" in pattern else "Put \\ before a literal ( [ * or +."
        return f"not a valid JavaScript regular expression ({error}). {fix}"
    return None


def matches(pattern: str, flags: str, text: str, most: int, limit_s: float) -> list[str]:
    """The first `most` matches. Raises TimeoutError after `limit_s`."""
    pattern, engine_flags, text = _for_engine(pattern, flags, text)
    with _lock:
        process = _idle.pop() if _idle else _start()
        assert process.stdin and process.stdout
        timer = threading.Timer(limit_s, process.kill)
        timer.start()
        line = ""
        try:
            with suppress(OSError):
                print(json.dumps([pattern, engine_flags, "y" in flags, text, most]), file=process.stdin, flush=True)
                line = process.stdout.readline()
        finally:
            timer.cancel()
            if not line:
                _end(process)
        if not line:
            raise TimeoutError
        _idle.append(process)
    return list(json.loads(line))


def _start() -> "subprocess.Popen[str]":
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _SEARCHER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    atexit.register(_end, process)
    return process


def _end(process: "subprocess.Popen[str]") -> None:
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()
