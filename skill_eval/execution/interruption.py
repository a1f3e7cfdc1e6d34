"""Tells code that is cleaning up whether it has time to wait."""

import asyncio


def is_interrupted() -> bool:
    """Whether the running task is being cancelled, as it is after Ctrl-C."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())
