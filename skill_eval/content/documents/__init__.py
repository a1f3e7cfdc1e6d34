"""The text of a file as its reader would meet it: plain text, office documents, PDFs and archives."""

from skill_eval.content.documents.content import Content
from skill_eval.content.documents.reader import is_document, read_content

__all__ = ["Content", "is_document", "read_content"]
