"""Writes release notes, given as JSON on standard input, to the Word file that the argument names."""

import json
import sys

from docx import Document

notes = json.load(sys.stdin)
document = Document()
document.add_heading(notes["title"], level=0)
for heading, changes in notes["sections"].items():
    document.add_heading(heading, level=1)
    for change in changes:
        document.add_paragraph(change, style="List Bullet")
document.save(sys.argv[1])
