"""Has LibreOffice turn a Word, Excel or PowerPoint file into a PDF, cut off from the rest of the machine."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from skill_eval.content.documents.content import Unreadable
from skill_eval.content.documents.programs import run_in

NOT_INSTALLED = "LibreOffice is not installed"
_FILTERS = {"docx": "MS Word 2007 XML", "xlsx": "Calc MS Excel 2007 XML", "pptx": "Impress MS PowerPoint 2007 XML"}
"""Named, so that LibreOffice cannot take a file for another format, whose links have not been removed."""
_SETTINGS = [
    ("Office.Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Office.Common/Security/Scripting", "MacroSecurityLevel", "3"),
    ("Office.Common/Security/Scripting", "DisableActiveContent", "true"),
    ("Office.Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    ("Office.Calc/Content/Update", "Link", "1"),  # never
    ("Office.Writer/Content/Update", "Link", "2"),  # never
]
_SYSTEM_PATHS = (
    "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/libreoffice",
    "/etc/passwd", "/var/cache/fontconfig", "/var/lib/libreoffice", "/var/spool/libreoffice",
)  # fmt: skip
"""What LibreOffice needs in order to start."""


def find_libreoffice() -> Path | None:
    """LibreOffice's program, from PATH or from where its installer puts it."""
    places = [shutil.which("soffice"), shutil.which("libreoffice")]
    if sys.platform == "darwin":
        folders = (Path("/Applications"), Path.home() / "Applications")
        places += [str(folder / "LibreOffice.app/Contents/MacOS/soffice") for folder in folders]
    elif sys.platform == "win32":
        roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)")))
        places += [str(Path(root, "LibreOffice/program/soffice.exe")) for root in roots]
    return next((Path(place) for place in places if place and Path(place).is_file()), None)


def convert_to_pdf(data: bytes, folder: Path) -> Path:
    """Writes the PDF into an empty folder and returns its path. Raises Unreadable if there is none."""
    # Imported here, since `doctor` only looks for the program.
    from skill_eval.content.documents.offline_copy import offline_copy
    from skill_eval.content.documents.package import Package

    program = find_libreoffice()
    if program is None:
        raise Unreadable(NOT_INSTALLED)
    try:
        package = Package(data)
        copy = offline_copy(package)
    except Unreadable:
        raise
    except Exception as error:  # the parsers raise errors of many kinds on a damaged file
        raise Unreadable("it is damaged") from error
    assert package.kind
    source = folder / f"document.{package.kind}"
    source.write_bytes(copy)
    command = [
        *_sandbox(program, folder),
        str(program),
        f"-env:UserInstallation={_new_profile(folder).as_uri()}",
        *("--headless", "--norestore", "--nolockcheck", f"--infilter={_FILTERS[package.kind]}"),
        *("--convert-to", "pdf", "--outdir", str(folder), str(source)),
    ]
    run_in(folder, command, "LibreOffice")
    if not (pdf := source.with_suffix(".pdf")).is_file():
        raise Unreadable("LibreOffice could not open it")
    return pdf


def _new_profile(folder: Path) -> Path:
    """A profile that runs no macro and follows no link. The user's own profile and open windows are left alone."""
    items = "".join(
        f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
        for path, name, value in _SETTINGS
    )
    settings = folder / "profile/user/registrymodifications.xcu"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>', "utf-8")
    return folder / "profile"


def _sandbox(program: Path, folder: Path) -> list[str]:
    """The words that start LibreOffice with no network and none of the user's files; none where that cannot be had."""
    words = _bubblewrap(program)
    return [*words, "--bind", str(folder), str(folder), "--chdir", str(folder)] if words else []


@cache
def _bubblewrap(program: Path) -> tuple[str, ...]:
    if not shutil.which("bwrap"):
        return ()
    words = ["bwrap", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    installation = program.resolve().parent
    own = [str(installation.parent)] if installation.name == "program" else []
    for path in (*_SYSTEM_PATHS, *own):
        words += ["--ro-bind-try", path, path]
    # It fails where namespaces are forbidden, and for a LibreOffice that brings its own confinement, such as a snap.
    try:
        tried = subprocess.run(
            [*words, str(program), "--version"],
            capture_output=True,
            timeout=60,
            env={"HOME": "/tmp", "PATH": os.defpath},
        )
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return () if tried.returncode else tuple(words)
