"""skill-eval prune"""

from typing import Annotated

import typer

from skill_eval.cli.console import say


def prune(
    days: Annotated[float, typer.Option(min=0, help="Remove what has not been used for this long.")] = 30,
    everything: Annotated[bool, typer.Option("--all", help="Empty the store.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Remove old transcripts, grades, exports and installed packages from the cache."""
    from skill_eval.core.wording import count
    from skill_eval.execution.packages import packages_folder, prune_packages
    from skill_eval.storage.store import Store

    store = Store()
    entries, size = store.prune(0 if everything else days, dry_run)
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {count(entries, 'entry', 'entries')} ({size / 1e6:.1f} MB) from {store.root}.")
    installs, size = prune_packages(0 if everything else days, dry_run)
    if installs:
        say(f"{verb} {count(installs, 'package install')} ({size / 1e6:.1f} MB) from {packages_folder()}.")
