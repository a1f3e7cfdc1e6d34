"""How many trials this machine can run at once."""

import os

TRIAL_BYTES = 200_000_000
JOBS_PER_CORE, MAX_DEFAULT_JOBS = 12, 32


def default_jobs(trial_bytes: int = TRIAL_BYTES) -> int:
    """Trials mostly wait for the API, so many fit on a core; each needs a process in memory."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(2, min(cores * JOBS_PER_CORE, MAX_DEFAULT_JOBS, psutil.virtual_memory().available // trial_bytes))
