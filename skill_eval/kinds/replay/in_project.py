"""A project's folders of fixtures, and whether their results still describe the prompts and the fixtures."""

import re
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.results import Results
from skill_eval.core.saved_command import saved_command
from skill_eval.core.settings import Settings
from skill_eval.kinds.inputs import Freshness, Measurable
from skill_eval.kinds.replay.layers import WORKING_TREE, UnknownRef
from skill_eval.kinds.replay.loading import ReplaySource
from skill_eval.project.inventory import Inventory
from skill_eval.project.names import as_typed
from skill_eval.storage.folders import TABLE
from skill_eval.system.disk import relative_path

_FIXTURE_KEY = re.compile(rb"""(?:^|[{,] *)["']?reviewed_sha["']? *:""", re.MULTILINE)
_READ_BYTES = 200_000


def replays(inventory: Inventory) -> list[Measurable]:
    """Each folder that holds a fixture, named by its path. One inside a skill is that skill's material."""
    folders: set[Path] = set()
    for name in inventory.files.names:
        if name.lower().endswith((".yml", ".yaml")) or name.endswith(TABLE):
            path = inventory.top / name
            if path.parent not in folders and (_is_fixture(path) or _is_table_of_verdicts(path)):
                folders.add(path.parent)
    skills = [skill.path for skill in inventory.skills if skill.path != inventory.top]
    own = (folder for folder in sorted(folders) if not any(map(folder.is_relative_to, skills)))
    return [_measurable(folder, inventory.top) for folder in own]


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_READ_BYTES)
    except OSError:
        return b""


def _is_fixture(path: Path) -> bool:
    return path.name != TABLE and path.is_file() and bool(_FIXTURE_KEY.search(_start_of(path)))


def _is_table_of_verdicts(path: Path) -> bool:
    """Results stay listed when their fixtures are gone."""
    return path.name == TABLE and path.is_file() and b"\tevidence:" in _start_of(path)


def _measurable(folder: Path, top: Path) -> Measurable:
    name, command = relative_path(folder, top), Command("replay", (as_typed(folder),))
    try:
        ReplaySource(str(folder), (), Settings.of())
    except UsageError as error:
        return Measurable(name, folder, command, str(error), is_found_by_place=True)
    return Measurable(name, folder, command, is_found_by_place=True)


def replay_freshness(results: Results, folder: Path) -> Freshness:
    """Compares the layers at the ref under test, wherever that points now. Nothing is cloned."""
    technical, command = results.technical, saved_command(results)
    replay = technical.replay
    assert replay
    if replay.outside:
        return Freshness(unknown=f"--{replay.outside[0]} named a path outside the repository")
    ref = list(replay.refs)[-1]
    repos, prompts = (Path(path) if (path := command.options.get(name)) else None for name in ("repos", "prompts"))
    fixtures = _fixtures(command.arguments[0], folder)
    try:
        source = ReplaySource(fixtures, () if ref == WORKING_TREE else (ref,), Settings.of(), None, repos, prompts)
    except UnknownRef:
        return Freshness(unknown=f"this clone has no ref {ref}")
    except UsageError:
        if replay.fixtures_digest is None:
            return Freshness(unknown="its files do not load from their usual places, and the results name no others")
        return Freshness(stale="the fixtures or the prompts are gone, or do not load any more")
    changed = []
    if source.prompts_digest != technical.scope.skill_digest:
        changed.append("the prompts" if ref == WORKING_TREE else f"the prompts at {ref}")
    if replay.fixtures_digest is not None:
        have_fixtures_changed = source.fixtures_digest != replay.fixtures_digest
    else:
        measured, now = {fixture.id for fixture in replay.fixtures}, set(source.ids)
        have_fixtures_changed = bool(measured - now or (technical.partial is None and now - measured))
    return Freshness.of([*changed, "the fixtures"] if have_fixtures_changed else changed)


def _fixtures(typed: str, folder: Path) -> str:
    """The fixtures that a run took, in the folder that now holds its results. `typed` may end in a file or a glob."""
    home = next((each for each in (folder, *folder.parents[:3]) if any(map(_is_fixture, each.glob("*.y*ml")))), folder)
    last = Path(typed).name
    is_a_part = not Path(typed).is_dir() and last not in ("", home.name, home.parent.name, "..")
    return str(home / last if is_a_part else home)
