"""Tells the conversation as it last stood from the branches that the user left by rewinding."""

from bisect import bisect_right
from collections.abc import Sequence

from skill_eval.agents.claude_code.session_log.entries import Entry


def rewound(entries: Sequence[Entry]) -> set[str]:
    """The ids of the entries on abandoned branches.

    Parallel tool calls fork the conversation too, so only a fork that starts with the user's message counts.
    """
    parents = _parents(entries)
    current: set[str] = set()
    uuid = next((entry.uuid for entry in reversed(entries) if entry.type in ("user", "assistant")), None)
    while uuid and uuid not in current:
        current.add(uuid)
        uuid = parents[uuid]
    abandoned: set[str] = set()
    for entry in entries:
        if entry.uuid not in current and (entry.is_from_user or parents[entry.uuid] in abandoned):
            abandoned.add(entry.uuid)
    return abandoned


def _parents(entries: Sequence[Entry]) -> dict[str, str | None]:
    """Each entry's parent. Where that is missing, as after a damaged line, it is the entry above."""
    parents: dict[str, str | None] = {}
    above = None
    for entry in entries:
        parent = entry.parent_uuid or entry.logical_parent_uuid
        is_start = parent is None and entry.type != "system"
        parents[entry.uuid] = parent if is_start or parent in parents else above
        above = entry.uuid
    return parents


def during(kept: Sequence[Entry], main: Sequence[Entry], subagents: Sequence[Entry]) -> list[Entry]:
    """Those of the subagents' entries that were written while the user's latest message was one of `kept`."""
    prompts = sorted((entry for entry in main if entry.is_from_user), key=lambda entry: entry.timestamp)
    times, ids = [entry.timestamp for entry in prompts], {entry.uuid for entry in kept}
    latest = ((entry, bisect_right(times, entry.timestamp) - 1) for entry in subagents)
    return [entry for entry, index in latest if index >= 0 and prompts[index].uuid in ids]
