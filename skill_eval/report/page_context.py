"""What report.html shows that is in neither the results nor their evidence."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PageContext:
    catalogue: str = ""
    """The link to the catalogue; empty if there is none."""
