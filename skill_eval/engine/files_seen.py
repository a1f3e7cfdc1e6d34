"""Whether an edit to the subject's files could have changed a trigger prompt's trial, given what that trial did."""

import posixpath
from collections.abc import Collection, Mapping

import regex

from skill_eval.core.files import Blob, Tree
from skill_eval.core.transcript import WORKSPACE, ToolCall, Transcript
from skill_eval.core.trial import Trial

_SEARCH_LIMIT_S = 1


def may_have_seen_edit(transcript: Transcript, files_then: Mapping[str, str], trial: Trial) -> bool:
    """`files_then` has the digest of each of the subject's files in the transcript's trial. In doubt it has seen it."""
    now = trial.subject_files
    edited = {place: blob for place, blob in now.items() if files_then.get(place) != blob.digest}
    places = files_then.keys() | now.keys()
    for call in transcript.calls:
        action = call.action
        if transcript.replace(steps=(call,)).fired(*trial.skills):
            break  # the trial was decided here
        if action.kind == "search" and action.name_pattern is not None:
            if files_then.keys() != now.keys():
                return True
        elif action.only_reads:
            if _reads_any(call, places, edited):
                return True
        elif not call.failed and _may_bring_files(call, trial):
            return True
    return False


def _reads_any(call: ToolCall, places: Collection[str], edited: Tree) -> bool:
    """Whether the call read one of the files, or is a search of the workspace that found or would now find one."""
    named = {_absolute(path) for path in call.action.paths} or {WORKSPACE}
    if not any(f"{_absolute(place)}/".startswith(f"{path.rstrip('/')}/") for place in places for path in named):
        return False
    if call.action.text_pattern is None or named != {WORKSPACE}:
        return True
    output = (call.output or "").replace("\\", "/")
    return any(place in output for place in places) or _is_found(call.action.text_pattern, edited.values())


def _is_found(pattern: str, files: Collection[Blob]) -> bool:
    try:
        return any(regex.search(pattern, blob.text(), timeout=_SEARCH_LIMIT_S) for blob in files)
    except (regex.error, TimeoutError):
        return True


def _may_bring_files(call: ToolCall, trial: Trial) -> bool:
    """Whether a call that names no file may have shown one of the subject's."""
    if call.action.kind != "load_skill":
        return call.action.kind in ("run", "delegate")
    has_other_skills = sum(map(bool, trial.listing.values())) > 1
    return has_other_skills or "@" in str(call.input)  # an @path in the arguments is attached


def _absolute(path: str) -> str:
    """One spelling of a path, also on a disk that ignores case."""
    return posixpath.normpath(posixpath.join(WORKSPACE, path.strip().replace("\\", "/"))).casefold()
