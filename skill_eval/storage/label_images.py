"""The images that labels are about: in the store after a run, and beside calibration.jsonl once they are labelled."""

from collections.abc import Iterable
from pathlib import Path

from skill_eval.core.images import Image, Images
from skill_eval.core.record import Record
from skill_eval.storage.store import Store
from skill_eval.system.disk import write_together

LABEL_IMAGES = "calibration-images"


class _StoredImage(Record):
    data: bytes


def keep_images(images: Iterable[Image], store: Store) -> None:
    for image in images:
        store.put("images", image.digest, _StoredImage(data=image.data))


def commit_images(images: Iterable[Image], evals: Path) -> None:
    """Writes a label's images beside the set, but for those that may show a secret."""
    folder = evals / LABEL_IMAGES
    write_together({folder / image.file_name: image.data for image in images if not image.may_show_secret})


def with_data(images: Images, evals: Path, store: Store) -> Images | None:
    """The images with their content; None if one of them is not on this machine."""
    found = [image.replace(data=_data_of(image, evals, store)) for image in images.shown]
    return images.replace(shown=tuple(found)) if all(image.data for image in found) else None


def _data_of(image: Image, evals: Path, store: Store) -> bytes:
    for path in (evals / LABEL_IMAGES).glob(f"{image.digest}.*"):
        # It may have been edited since, or be a pointer of Git LFS.
        if path.is_file() and Image.of("", data := path.read_bytes()).digest == image.digest:
            return data
    stored = store.get("images", image.digest, _StoredImage)
    return stored.data if stored else b""
