"""Reads a plugin as the thing under test."""

import json
import re
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Any

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob, Tree
from skill_eval.core.servers import Server, server_name, with_texts_changed
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, find, peek_json, read_json
from skill_eval.formats.subjects.installed import installed_files
from skill_eval.formats.subjects.listing import plugin_listing
from skill_eval.formats.subjects.skill import portable_digest, split_frontmatter
from skill_eval.formats.trees import BadPath, real_path

MANIFEST = ".claude-plugin/plugin.json"
TESSL_PLUGIN_MANIFEST = ".tessl-plugin/plugin.json"
TESSL_MANIFESTS = (TESSL_PLUGIN_MANIFEST, "tile.json")
MANIFESTS = (MANIFEST, *TESSL_MANIFESTS)


def is_plugin(folder: Path) -> bool:
    """Whether `claude plugin eval` takes the folder for a plugin, as it does a skill's folder."""
    return (folder / MANIFEST).is_file() or bool(find(folder, "SKILL.md"))


def has_manifest(folder: Path) -> bool:
    """Whether the folder has the manifest of a Claude Code plugin, a Tessl plugin or a tile."""
    return any((folder / name).is_file() for name in MANIFESTS)


def eval_folder(root: Path, given: str | None) -> Path:
    """The folder of a skill's or plugin's set: the one given, the one its manifest names, or evals/."""
    manifest = peek_json(root / MANIFEST) if (root / MANIFEST).is_file() else None
    experimental = manifest.get("experimental") if isinstance(manifest, dict) else None
    name = given or (experimental.get("evals") if isinstance(experimental, dict) else None)
    if name is None:
        return find(root, "evals") or root / "evals"
    if not isinstance(name, str) or Path(name).is_absolute() or ".." in Path(name).parts:
        raise UsageError(f"The eval folder '{name}' must be a path inside the plugin, without '..'.")
    return real_path(root, name)


def no_plugin(root: Path, name: str) -> Subject:
    """An empty subject, for a suite that runs with nothing loaded."""
    return Subject(kind="plugin", name=name, path=root, body="", files={}, digest="")


def read_plugin(root: Path, notes: Notes, hide: Collection[Path] = (), folder_name: str = "") -> Subject | None:
    """The plugin in a folder. Without Claude Code's manifest it is given one, so that its skills can be installed."""
    document = read_json(root / MANIFEST, notes) if (root / MANIFEST).is_file() else None
    manifest = document.data if document and isinstance(document.data, dict) else {}
    name = _name(manifest, folder_name or root.name)
    skip = [*hide, *root.glob("skills/*/evals"), *root.glob("skills/*/*/evals")]
    try:
        files = installed_files(root, notes, [path for path in skip if path != root], {})
    except BadPath as error:
        notes.error(root, None, str(error))
        return None
    if not document:
        files = _with_manifest(files, name)
    skills, bodies = _skills(files, root, name)
    frontmatters = (blob.text() for path, blob in files.items() if path.endswith("SKILL.md"))
    skills_have_hooks = any(
        re.search(r"\A\s*---\n(?:(?!---).*\n)*?hooks\s*:", text.replace("\r", "")) for text in frontmatters
    )
    declared = _servers(manifest, files.get)
    return Subject(
        kind="plugin",
        name=name,
        path=root,
        body="\n\n".join(bodies),
        files=files,
        digest=portable_digest(files),
        no_trigger=None if skills else "The plugin has no skill.",
        listing=plugin_listing(files, MANIFEST, manifest),
        skills=tuple(skills),
        commands=tuple(PurePosixPath(path).stem for path in files if re.fullmatch(r"commands/.*\.md", path)),
        has_hooks=skills_have_hooks or "hooks" in manifest or "hooks/hooks.json" in files,
        servers={
            key: Server(name=server_name(key, name), definition=definition, plugin=name)
            for key, definition in declared.items()
        },
        version=str(manifest.get("version", "")),
    )


def plugin_name(root: Path) -> str:
    return _name(_manifest(root), root.name)


def plugin_servers(root: Path) -> dict[str, dict[str, Any]]:
    """The definitions of a plugin's MCP servers by name, read without the rest of the plugin."""

    def read(name: str) -> Blob | None:
        path = real_path(root, name)
        return Blob.from_file(path) if path.is_relative_to(root) and path.is_file() else None

    return _servers(_manifest(root), read)


def _manifest(root: Path) -> dict[str, Any]:
    manifest = peek_json(root / MANIFEST)
    return manifest if isinstance(manifest, dict) else {}


def _name(manifest: dict[str, Any], folder_name: str) -> str:
    return safe_plugin_name(str(manifest.get("name") or folder_name))


def safe_plugin_name(name: str) -> str:
    """A plugin's name in a form that can be a folder's."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".") or "plugin"


def _with_manifest(files: Tree, name: str) -> Tree:
    if "SKILL.md" in files:
        return files  # Claude Code takes a skill's folder as it is
    folders = [path.removesuffix("/SKILL.md") for path in files if path.endswith("/SKILL.md")]
    elsewhere = [f"./{folder}" for folder in folders if not re.fullmatch("skills/[^/]+", folder)]
    manifest: dict[str, Any] = {"name": name}
    if elsewhere:
        manifest["skills"] = elsewhere
    return files | {MANIFEST: Blob.of(json.dumps(manifest))}


def _skills(files: Tree, root: Path, plugin: str) -> tuple[list[str], list[str]]:
    """Every name that the plugin's skills go by, and the body of each SKILL.md."""
    names, bodies = [], []
    for path, blob in files.items():
        if PurePosixPath(path).name == "SKILL.md":
            frontmatter, body = split_frontmatter(root / path, blob.text().replace("\r\n", "\n"), Notes())
            names += [str(frontmatter.get("name") or ""), PurePosixPath(path).parent.name or plugin]
            bodies.append(body)
    return [name for name in dict.fromkeys(names) if name], bodies


def _servers_in_file(blob: Blob | None) -> dict[str, Any]:
    try:
        data = json.loads(blob.text()) if blob else {}
    except (ValueError, RecursionError):
        return {}
    servers = data.get("mcpServers", data) if isinstance(data, dict) else {}
    return servers if isinstance(servers, dict) else {}


def _declared_servers(declared: object, read: Callable[[str], Blob | None]) -> dict[str, Any]:
    if isinstance(declared, list):
        return {name: server for part in declared for name, server in _declared_servers(part, read).items()}
    if isinstance(declared, str):
        return _servers_in_file(read(declared.removeprefix("./")))
    return declared if isinstance(declared, dict) else {}


def _servers(manifest: dict[str, Any], read: Callable[[str], Blob | None]) -> dict[str, dict[str, Any]]:
    """The servers in .mcp.json and the manifest. A faulty one is reported only by a run that would start it."""
    options = manifest.get("userConfig")

    def as_variable(match: re.Match[str]) -> str:
        """A trial has no user to fill in the plugin's options, so each is taken from a variable."""
        option = options.get(match[1]) if isinstance(options, dict) else None
        default = option.get("default") if isinstance(option, dict) else None
        variable = f"CLAUDE_PLUGIN_OPTION_{match[1].upper()}"
        if default is None:
            return f"${{{variable}}}"
        return f"${{{variable}:-{default if isinstance(default, str) else json.dumps(default)}}}"

    declared = _servers_in_file(read(".mcp.json")) | _declared_servers(manifest.get("mcpServers"), read)
    declared = with_texts_changed(declared, lambda text: re.sub(r"\$\{user_config\.(\w+)\}", as_variable, text))
    return {name: definition if isinstance(definition, dict) else {} for name, definition in declared.items()}
