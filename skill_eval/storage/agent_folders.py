"""The folders in a set that hold the results of further agents, and how to tell them from the set's own."""

import re
from pathlib import Path

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.results import stored_agent_name
from skill_eval.core.suite import Suite
from skill_eval.storage.folders import BY_MODEL, CALIBRATION, HISTORY, LOCAL, PAGE, PARTIAL, RESULTS, output_folder

_WITHOUT_RESULTS = {PAGE, PARTIAL, BY_MODEL, CALIBRATION}
"""What an agent's folder may hold before its first run, or on a branch that lacks its results."""


def agents_with_folders(evals: Path) -> list[str]:
    """The agents that may have results in the set. The default one comes first, and the local model last."""
    try:
        further = sorted(path.name for path in evals.iterdir() if is_agents_folder(path))
    except OSError:
        further = []
    return [DEFAULT_AGENT, *further, LOCAL]


def is_agents_folder(folder: Path) -> bool:
    """Whether runs of a further agent wrote the folder. Its name is not enough, since a case may have that too."""
    if stored_agent_name(folder.name) is None:
        return False
    # The history still tells once results.json is damaged or deleted.
    return any(_names_agent(folder / name, folder.name) for name in (HISTORY, RESULTS, f"{PARTIAL}/{RESULTS}"))


def why_folder_is_taken(suite: Suite, agent: str) -> str | None:
    """The message for a set that has something of its own where a further agent's results go."""
    folder = output_folder(suite.folder, agent)
    if stored_agent_name(agent) is None or not (folder.exists() or folder.is_symlink()):
        return None
    if (is_agents_folder(folder) or _is_free(folder)) and not _is_input(folder, suite):
        return None
    return (
        f"The results on {agent} go into {short_path(folder)}, but the set has something of its own there. "
        "Rename that, and whatever refers to it."
    )


def check_own_folder(suite: Suite, agent: str) -> None:
    if why := why_folder_is_taken(suite, agent):
        raise UsageError(why)


def _names_agent(file: Path, agent: str) -> bool:
    try:
        content = file.read_bytes() if file.is_file() else b""
    except OSError:
        return False
    return re.search(rb'"agent_name": ?"%b"' % re.escape(agent.encode(errors="replace")), content) is not None


def _is_free(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    return {path.name for path in folder.iterdir() if not path.name.startswith(".")} <= _WITHOUT_RESULTS


def _is_input(folder: Path, suite: Suite) -> bool:
    """Whether a case lies in the folder, or a file that the set plants or runs."""
    trees = [*(case.environment.files for case in suite.cases), *(row.files for row in suite.rows)]
    origins = (blob.origin for tree in trees for blob in tree.values() if isinstance(blob.origin, Path))
    real = folder.resolve()
    has_case = any(
        case.name.startswith(f"{folder.name}/") and (suite.folder / case.name).is_dir() for case in suite.cases
    )
    return has_case or any(origin.is_relative_to(real) or origin.is_relative_to(folder) for origin in origins)
