"""Thumbnails of a case's pictures and documents for the report. A picture cannot be masked, so some are withheld."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skill_eval.content.documents import Content
from skill_eval.core.evidence import Preview, Thumbnail
from skill_eval.core.wording import count
from skill_eval.engine.masking import Masker
from skill_eval.judge.images import VisualFile

MAX_REPORT_BYTES = 6_000_000
"""The most that a report's thumbnails may take together."""
MAX_FILES_PER_CASE = 24
MAX_PAGES_PER_FILE = 4
MAY_SHOW_SECRET = "No preview: it may show a planted secret, and a picture cannot be masked."
NO_ROOM = "No preview: the report has no room for more."


@dataclass
class Previews:
    """Makes one case's previews, until its share of the report is used up."""

    mask: Masker
    room_bytes: int
    room_files: int = MAX_FILES_PER_CASE

    def of(
        self, files: Sequence[VisualFile], content: Callable[[str], Content | None], most: int
    ) -> dict[str, Preview]:
        """A preview of each file, by its masked path. Only the first `most` get thumbnails."""
        previews = {}
        for number, file in enumerate(file for file in files if file.kind != "other"):
            if self.mask.may_show_secret(content(file.path)):
                preview = Preview(note=MAY_SHOW_SECRET)
            elif number >= most or self.room_files <= 0 or self.room_bytes <= 0:
                preview = Preview(note=NO_ROOM)
            else:
                preview = self._drawn(file)
            previews[self.mask(file.path)] = preview
        return previews

    def _drawn(self, file: VisualFile) -> Preview:
        self.room_files -= 1
        rendering = file.rendering()
        if rendering.failure:
            return Preview(note=f"No preview: {rendering.failure}.")
        thumbnails = []
        for number, page in enumerate(rendering.pages[:MAX_PAGES_PER_FILE], start=1):
            self.room_bytes -= len(page.thumbnail)
            if self.room_bytes >= 0:
                thumbnails.append(Thumbnail(shows=self.mask(file.caption(rendering, number)), webp=page.thumbnail))
        if not thumbnails:
            return Preview(note=NO_ROOM)
        more = rendering.total - len(thumbnails)
        return Preview(thumbnails=thumbnails, note=f"And {count(more, f'more {file.unit}')}." if more else "")
