"""Chooses the pictures and pages that the judge is shown, within the limit on images, and names the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skill_eval.checks.context import GradingContext
from skill_eval.content.documents.content import MAX_UNPACKED_BYTES, Content, Kind
from skill_eval.content.documents.reader import HEAD_BYTES, is_document, is_picture
from skill_eval.content.documents.rendering import MAX_DRAWN_PAGES, Rendering
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import Blob
from skill_eval.core.images import Image, Images
from skill_eval.core.wording import listed
from skill_eval.judge.renderings import rendering_of

MAX_OUTPUT_IMAGES = MAX_DRAWN_PAGES
MAX_INPUT_IMAGES = 6
"""Together 20. The API holds a request with more to stricter limits."""
_OVER_LIMIT = "over the limit on images"


@dataclass(frozen=True)
class VisualFile:
    """A file of which there is more to see than the text that was read in it."""

    path: str
    blob: Blob
    kind: Kind
    has_pictures: bool
    has_text: bool
    is_named: bool
    """Whether the task or a reply has its name."""
    unread: str

    @classmethod
    def of(cls, path: str, blob: Blob, content: Content, words: str) -> "VisualFile":
        has_text = content.kind != "picture" and (content.kind != "pdf" or any(map(str.strip, content.pages)))
        has_pictures = bool(content.pictures) or not has_text
        return cls(path, blob, content.kind, has_pictures, has_text, path.rpartition("/")[2] in words, content.unread)

    def rendering(self) -> Rendering:
        if self.kind == "other":
            return Rendering(failure=self.unread or "that kind of file is not drawn")
        return rendering_of(self.kind, self.blob.read())

    def caption(self, rendering: Rendering, number: int) -> str:
        """What one of its images shows. `number` counts from 1."""
        details = [self.path, rendering.size]
        if self.kind != "picture" or rendering.total > 1:
            details.append(f"{self.unit} {number} of {rendering.total}")
        return ", ".join(filter(None, details))

    @property
    def unit(self) -> str:
        return "frame" if self.kind == "picture" else "page"

    def rest(self, rendering: Rendering, taken: int) -> str:
        """The words for what is left to see of it after `taken` images."""
        if taken + 1 == rendering.total and taken:
            return f"an image of {self.unit} {rendering.total} of {self.path}"
        if taken:
            return f"images of {self.unit}s {taken + 1} to {rendering.total} of {self.path}"
        if self.kind == "picture":
            return self.path
        if self.kind == "other" and self.unread:
            return f"all of {self.path}"
        return f"the pictures in {self.path}" if self.kind == "other" else f"images of {self.path}"


def final_files(context: GradingContext, paths: Iterable[str]) -> list[VisualFile]:
    """The visual files among these, as the trial left them, the most important first."""
    words = "\n".join((*context.inputs.case.conversation.prompts, *context.transcript.replies))
    files = []
    for path in paths:
        content = context.content(path)
        if content and (content.kind != "other" or content.pictures or content.unread):
            files.append(VisualFile.of(path, Blob.of(context.final_bytes(path) or b""), content, words))
    return _by_importance(files)


def planted_files(inputs: Inputs, paths: Iterable[str]) -> list[VisualFile]:
    """The pictures, PDFs and office files among these planted files, the most important first."""
    task, files = "\n".join(inputs.case.conversation.prompts), []
    for path in paths:
        blob = inputs.case.environment.files[path]
        with blob.open() as file:
            head = file.read(HEAD_BYTES)
        if blob.size > MAX_UNPACKED_BYTES:
            continue  # its text says so
        content: Content | None = None
        if is_picture(head):
            content = Content("", kind="picture")
        elif is_document(path, head):
            content = inputs.content(path)
        if content and content.kind != "other":
            files.append(VisualFile.of(path, blob, content, task))
    return _by_importance(files)


def _by_importance(files: Iterable[VisualFile]) -> list[VisualFile]:
    """Named files first, and documents before pictures, which are often an agent's snapshots of their pages."""
    return sorted(files, key=lambda file: (not file.is_named, file.kind == "picture"))


def images_of(files: Sequence[VisualFile], room: int) -> Images:
    """At most `room` images of these files. Named files get the room first, and share it page by page."""
    drawn: dict[str, tuple[Rendering, int]] = {}
    for is_named in (True, False):
        drawn |= _share([file for file in files if file.is_named == is_named], room - _shown_count(drawn))
    shown: list[Image] = []
    left_out: dict[str, list[str]] = {}
    is_cut = False
    for file in files:
        rendering, taken = drawn.get(file.path, (Rendering(), 0))
        pages = enumerate(rendering.pages[:taken], start=1)
        shown += [Image.of(file.caption(rendering, number), page.image) for number, page in pages]
        if not taken or taken < rendering.total:
            left_out.setdefault(rendering.failure or _OVER_LIMIT, []).append(file.rest(rendering, taken))
            is_cut = is_cut or file.has_pictures
    return Images(
        shown=tuple(shown),
        not_shown=tuple(f"{listed(what)} ({why})" for why, what in left_out.items()),
        has_pictures=any(file.has_pictures for file in files),
        has_textless_file=any(not file.has_text for file in files),
        is_cut=is_cut,
    )


def _share(files: Sequence[VisualFile], room: int) -> dict[str, tuple[Rendering, int]]:
    """The rendering of each file that there is room for, and how many of its pages to show, by path."""
    drawable = [file for file in files if file.kind != "other"][:room]
    renderings = {file.path: file.rendering() for file in files if file.kind == "other" or file in drawable}
    taken = dict.fromkeys(renderings, 0)
    for number in range(MAX_DRAWN_PAGES):
        for path, rendering in renderings.items():
            if number < len(rendering.pages) and sum(taken.values()) < room:
                taken[path] += 1
    return {path: (renderings[path], taken[path]) for path in renderings}


def _shown_count(drawn: dict[str, tuple[Rendering, int]]) -> int:
    return sum(taken for _, taken in drawn.values())
