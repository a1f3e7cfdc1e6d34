"""Reads what trials were given and made: text, documents, shell scripts, links and secrets."""
