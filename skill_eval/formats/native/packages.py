"""The `python` and `node` keys of a setup block: packages, or the files that list them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.core.toolbox import package_key
from skill_eval.formats.parsing import Document, Notes, Place, read_json, read_text
from skill_eval.formats.trees import real_path

_BETWEEN_PACKAGES = re.compile(r",\s*(?=[A-Za-z@])(?![^\[]*\])")
_NAME = re.compile(r"(@[\w.-]+/)?\w[\w.-]*")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_INDEX_OPTION = re.compile(
    r"(-i|--index-url|--extra-index-url|--pre|--prefer-binary|--(no|only)-binary|--trusted-host)\b"
)
_LOCAL_PATH = re.compile(r"[./~]|-e\b|--editable|.*(file|link|workspace):")
_NOT_CACHEABLE = (
    "is a local folder or file, which a cached environment would not follow. List the packages that it needs."
)


def python_packages(written: Sequence[str], document: Document, place: Place) -> tuple[str, ...]:
    """Lines for a requirements file."""
    lines: list[str] = []
    for entry in _entries(written):
        if entry.lower().endswith((".txt", ".in")):
            path = _file(entry, document, place)
            lines += _requirements(path, document.notes, ()) if path else []
        elif entry.lower().endswith((".toml", ".lock")) or not _is_package(entry):
            document.error(place, f"'{entry}' is neither a package nor a requirements file. Write e.g. [python-docx].")
        else:
            lines.append(entry)
    return tuple(dict.fromkeys(lines))


def node_packages(written: Sequence[str], document: Document, place: Place) -> tuple[str, ...]:
    """Packages as `npm install` takes them."""
    packages: list[str] = []
    for entry in _entries(written):
        if entry.lower().endswith(".json"):
            path = _file(entry, document, place)
            packages += _dependencies(path, document.notes) if path else []
        elif not _is_package(entry):
            document.error(place, f"'{entry}' is neither a package nor a package.json. Write e.g. [pptxgenjs].")
        else:
            packages.append(entry)
    return tuple(dict.fromkeys(packages))


def with_overrides(earlier: Sequence[str], later: Sequence[str]) -> tuple[str, ...]:
    """Both lists as one. Where both name a package, the later one's version counts."""
    overridden = set(map(_name_of, later))
    return (*(each for each in earlier if _name_of(each) not in overridden), *later)


def _name_of(requirement: str) -> str:
    return package_key(requirement) if _NAME.match(requirement) and ":" not in requirement else requirement


def _entries(written: Sequence[str]) -> list[str]:
    return [entry.strip() for text in written for entry in _BETWEEN_PACKAGES.split(text)]


def _is_package(entry: str) -> bool:
    return bool(_NAME.match(entry)) and entry.isprintable() and not _LOCAL_PATH.match(entry)


def _file(name: str, document: Document, place: Place) -> Path | None:
    folder = document.path.parent
    if (path := real_path(folder, name)).is_file():
        return path
    fix = f"Write ../{name}." if real_path(folder.parent, name).is_file() else f"Give its path from {folder.name}/."
    document.error(place, f"'{name}' does not exist. {fix}")
    return None


def _requirements(path: Path, notes: Notes, including: tuple[Path, ...]) -> Iterator[str]:
    text = read_text(path, notes) or ""
    for found in re.finditer(r"(?:.*\\\n)*.+", text):
        line = " ".join(re.sub(r"(^|\s)#.*", "", found[0]).replace("\\\n", " ").split())
        number = text.count("\n", 0, found.start()) + 1
        if include := _INCLUDE.fullmatch(line):
            other = real_path(path.parent, include[1])
            if other not in (path, *including):
                yield from _requirements(other, notes, (path, *including))
        elif _LOCAL_PATH.match(line):
            notes.error(path, number, f"'{line}' {_NOT_CACHEABLE}")
        elif line.startswith("-") and not _INDEX_OPTION.match(line):
            notes.error(path, number, f"{line.split()[0]} is not supported here. Put it into pip's own configuration.")
        elif line:
            yield line


def _dependencies(path: Path, notes: Notes) -> Iterator[str]:
    document = read_json(path, notes)
    if document is None:
        return
    data = document.data if isinstance(document.data, dict) else {}
    groups = [key for key in ("dependencies", "devDependencies") if isinstance(data.get(key), dict)]
    if not groups:
        document.error((), "this file has no 'dependencies'. Name the package.json that lists the packages.")
    for key in groups:
        for name, version in data[key].items():
            if _is_package(package := f"{name}@{version}") and not re.match(r"\.|/|~/", str(version)):
                yield package
            else:
                document.error((key, name), f"'{name}' {_NOT_CACHEABLE}")
