"""What a judge that cannot see images is shown, and the rows that it is not asked about."""

import re
from dataclasses import replace

from skill_eval.checks.judged import Judged
from skill_eval.core.grade import Grade
from skill_eval.judge.material import Material

NEEDS_IMAGES = Grade(
    status="unknown", reason="The row may depend on a picture or a page, and this judge sees no images."
)
_ABOUT_LOOKS = re.compile(
    r"\b(?:look\w*|appear\w*|visu\w+|visible|layouts?|laid out|design\w*|styl\w+|format\w*|them(?:e|es|ed)|brand\w*"
    r"|colou?r\w*|red|green|blue|yellow|orange|purple|black|white|gr[ae]y|dark|contrast|background|highlight\w*|shad\w+"
    r"|fonts?|typo(?:graph\w+)|bold|italics?|underlined?|align\w*|cent(?:er|re)\w*|margins?|spacing|borders?|overlap\w*"
    r"|overflow\w*|cut off|clipped|legib\w+|readab\w+|polished|professional\w*|landscape|portrait|pages?|render\w*"
    r"|pictures?|images?|photo\w*|figures?|charts?|graph\w*|plots?|diagrams?|logos?|icons?|screenshots?|watermarks?)\b",
    re.IGNORECASE,
)
"""The words by which an author's rubric asks how something looks."""


def needs_images(check: Judged, shown: Material) -> bool:
    """Whether a row on pictures or documents cannot be left to their text. A small model would guess, however it is told not to."""
    return shown.has_textless_file or bool(_ABOUT_LOOKS.search(check.wording))


def without_images(shown: Material) -> Material:
    """The material with its images counted among what is not shown."""
    unseen = "images of any file (this judge sees no images)"
    return replace(
        shown,
        images=(),
        swapped_images=(),
        images_not_shown=(unseen,),
        is_output_cut=shown.is_output_cut or shown.has_output_pictures,
    )
