"""A script that draws a picture, or the pages of a PDF, as images of a size that a model accepts.

Usage: python raster.py picture|pdf FILE MOST_PAGES. It writes N.image, N.thumbnail and result.json beside the file.
It runs in a process of its own, as pdfium is not thread-safe, and imports nothing of skill_eval, to start quickly.
"""

import io
import json
import math
import sys
import warnings
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

MAX_EDGE = 1568
MAX_PIXELS = 1_150_000
"""The API scales a larger image down."""
MAX_IMAGE_BYTES = 450_000
MAX_SOURCE_PIXELS = 80_000_000
THUMBNAIL_EDGE = 720
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_BACKDROP = (255, 255, 255, 255)
_BACKDROP_OF_WHITE = (128, 128, 128, 255)


def draw_picture(source: Path, most_pages: int) -> dict[str, object]:
    Image.MAX_IMAGE_PIXELS = MAX_SOURCE_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        with Image.open(source, formats=_FORMATS) as picture:
            total = getattr(picture, "n_frames", 1)
            if picture.format == "MPO":  # a camera's JPEG, whose further frames are previews of the first
                total = 1
            size = ImageOps.exif_transpose(picture).size
            for frame in range(min(total, most_pages)):
                picture.seek(frame)
                _save(_opaque(ImageOps.exif_transpose(picture)), source.with_name(str(frame)))
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        return {"failure": f"it has more than {MAX_SOURCE_PIXELS // 1_000_000} million pixels"}
    except UnidentifiedImageError:
        return {"failure": "it is damaged, or its format is not supported"}
    return {"total": total, "size": f"{size[0]} x {size[1]} pixels"}


def draw_pdf(source: Path, most_pages: int) -> dict[str, object]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        return {"failure": "it is encrypted" if "password" in str(error).lower() else "it is damaged"}
    document.init_forms()
    for number in range(min(len(document), most_pages)):
        page = document[number]
        _save(page.render(scale=_scale(*page.get_size())).to_pil().convert("RGB"), source.with_name(str(number)))
    return {"total": len(document)}


def _scale(width: float, height: float) -> float:
    """The factor that makes something of this size as large as an image may be."""
    return min(MAX_EDGE / max(width, height), math.sqrt(MAX_PIXELS / (width * height)))


def _opaque(picture: Image.Image) -> Image.Image:
    """The picture on white; on grey if what it draws is itself white, as an icon for a dark page may be."""
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", picture.size, _BACKDROP), picture)
    if not any(on_white.convert("L").histogram()[:230]):
        return Image.alpha_composite(Image.new("RGBA", picture.size, _BACKDROP_OF_WHITE), picture).convert("RGB")
    return on_white.convert("RGB")


def _save(image: Image.Image, stem: Path) -> None:
    if (scale := _scale(*image.size)) < 1:
        image = image.resize((max(1, int(image.width * scale)), max(1, int(image.height * scale))))
    image.info.clear()
    stem.with_suffix(".image").write_bytes(_encoded(image))
    image.thumbnail((THUMBNAIL_EDGE, THUMBNAIL_EDGE))
    image.save(stem.with_suffix(".thumbnail"), "WEBP", quality=65, method=2)


def _encoded(image: Image.Image) -> bytes:
    """The image as a PNG, or as the best JPEG that fits the limit."""
    file = io.BytesIO()
    image.save(file, "PNG")
    for quality in (85, 70, 50, 30, 10):
        if file.tell() <= MAX_IMAGE_BYTES:
            break
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def main(kind: str, source: Path, most_pages: int) -> None:
    draw = draw_pdf if kind == "pdf" else draw_picture
    try:
        result = draw(source, most_pages)
    except ImportError as error:
        result = {"failure": f"the Python package {error.name} is not installed"}
    except Exception:  # each decoder raises errors of many kinds on a damaged file
        result = {"failure": "it is damaged"}
    source.with_name("result.json").write_text(json.dumps(result), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
