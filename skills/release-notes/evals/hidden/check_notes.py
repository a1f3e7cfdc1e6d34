"""Fails unless release-notes.docx has the change that shipped, and none of those that do not belong."""

from docx import Document

text = " ".join(paragraph.text for paragraph in Document("release-notes.docx").paragraphs).lower()
assert "csv" in text, "the CSV export is missing"
for word in ("passkey", "eslint", "refactor", "dark mode"):
    assert word not in text, f"'{word}' does not belong in these notes"
