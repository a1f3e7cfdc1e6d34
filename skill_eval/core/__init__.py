"""Frozen records that every stage shares."""
