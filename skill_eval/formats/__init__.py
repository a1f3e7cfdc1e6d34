"""Loaders. A file format ends here: every one of them yields a Suite."""
