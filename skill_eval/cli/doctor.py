"""skill-eval doctor"""

import shutil
import tempfile

import typer

from skill_eval.cli.console import say_status

LOW_DISK_BYTES = 200_000_000


def doctor() -> None:
    """Check the binary, credentials, sandbox and store. Free."""
    from skill_eval.running import health
    from skill_eval.running.access import Access
    from skill_eval.running.sandbox import why_no_sandbox

    access, enclosed, no_sandbox, git = (
        Access.from_environment(),
        health.why_enclosed(),
        why_no_sandbox(),
        shutil.which("git"),
    )
    checks = [
        ("Claude Code binary", "FAIL", *health.binary(access)),
        ("Credentials", "FAIL", *health.credentials(access)),
        (
            "Sandbox",
            "WARN",
            not no_sandbox,
            f"Only sets that use Bash need it: {no_sandbox}" if no_sandbox else "It works.",
        ),
        ("Store", "FAIL", *_store()),
        (
            "Git",
            "WARN",
            bool(git),
            git or "Not found. Install it for precommit, and to compare with a git ref.",
        ),
        *([("Shell", "FAIL", False, enclosed)] if enclosed else []),
    ]
    for name, otherwise, works, detail in checks:
        say_status("PASS" if works else otherwise, f"{name}: {detail}")
    raise typer.Exit(int(any(otherwise == "FAIL" and not works for _, otherwise, works, _ in checks)))


def _store() -> tuple[bool, str]:
    from skill_eval.store import Store

    store = Store()
    try:
        store.create()
        tempfile.TemporaryFile(dir=store.root).close()
    except OSError as error:
        return False, f"{store.root} cannot be written ({error.strerror}). Set SKILL_EVAL_CACHE to a folder that can."
    if shutil.disk_usage(store.root).free < LOW_DISK_BYTES:
        return False, f"The disk of {store.root} is nearly full. Free some space: skill-eval prune"
    entries, size = store.prune(0, dry_run=True)
    return True, f"{store.root} holds {entries:,} entries ({size / 1e6:.1f} MB)."
