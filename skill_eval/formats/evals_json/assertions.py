"""An evals.json assertion as a check: mechanical when it has an operand, and judged otherwise."""

from typing import Any

import regex

from skill_eval.checks.judged import Judged
from skill_eval.core.check import CheckRecord
from skill_eval.formats.parsing import Document, Place
from skill_eval.formats.rows import parse_check

_TEXT_KEYS = ("text", "description", "assertion", "expectation")
_OPERANDS = {"pattern", "phrase", "path", "glob", "content_pattern", "max", "command"}
_IN_OUTPUT = regex.compile(r"(?:output_|response_)?(not_)?(?:contains|matches|regex)(?:_pattern|_phrase)?")


def read_assertion(
    document: Document, written: object, place: Place, ignored: dict[str, None]
) -> tuple[str, str, CheckRecord] | None:
    """An assertion's label, text and check, or None if it is not valid. Keys without effect are added to `ignored`."""
    data: dict[str, Any] = written if isinstance(written, dict) else {"text": written}
    text = next((data[key].strip() for key in _TEXT_KEYS if isinstance(data.get(key), str)), "")
    kind = str(data.get("type", "")).lower()
    native = _native_check(kind, data)
    used = {*_TEXT_KEYS, "id", "name", "type", *(_OPERANDS if native else ())}
    ignored |= dict.fromkeys(f"{key} (on an assertion)" for key in data if key not in used)
    label = str(data.get("name") or data.get("id") or "")
    if native:
        check = parse_check(document, native, place)
        return (label, text, check) if check else None
    text = text or str(data.get("name") or "")
    if text:
        return label, text, Judged(type="judged", rubric=text, target="work")
    cause = f"the assertion type '{kind}' is unknown or lacks its operand" if kind else "this assertion is empty"
    document.error(place, f"{cause}. Add 'text' that the judge can go by.")
    return None


def _native_check(kind: str, data: dict[str, Any]) -> dict[str, Any] | None:
    """The keys of the native check that means the same as the assertion. None if only the judge can decide it."""
    pattern = regex.escape(data["phrase"]) if isinstance(data.get("phrase"), str) else data.get("pattern")
    path = str(data.get("path") or data.get("glob") or "").rstrip("/")
    if pattern and (found := _IN_OUTPUT.fullmatch(kind)):
        return {"type": "regex", "pattern": pattern, "match": "not_contains" if found[1] else "contains"}
    if kind == "command_succeeds" and data.get("command"):
        return {"type": "command", "run": data["command"], "timeout_s": 300}
    if not path:
        return None
    exists = {"type": "file_exists", "path": path, "exists": "_not_" not in kind}
    match kind:
        case "file_exists" | "file_not_exists":
            return exists
        case "dir_exists" | "dir_not_exists":
            return exists | {"path": f"{path}/**"}
        case "file_matches_glob":
            return exists | {"content": data.get("content_pattern")}
        case "max_file_count" if "max" in data:
            return exists | {"path": f"{path}/**", "max": data["max"]}
        case "file_contains" | "file_not_contains" if pattern:
            plain = {"type": "regex", "file": path, "pattern": pattern, "match": kind.removeprefix("file_")}
            return exists | {"content": pattern} if "*" in path else plain
    return None
