"""The content of a message that has images."""

from collections.abc import Sequence
from typing import Any


def with_images(prompt: str, pictures: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    """The images and then the prompt, as the API advises. Each has a number, by which the prompt can name it."""
    blocks: list[dict[str, Any]] = []
    for number, (media_type, data) in enumerate(pictures, start=1):
        blocks.append({"type": "text", "text": f"Image {number}:"})
        blocks.append({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
    return [*blocks, {"type": "text", "text": prompt}]
