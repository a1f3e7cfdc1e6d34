"""Turns transcripts into grades."""
