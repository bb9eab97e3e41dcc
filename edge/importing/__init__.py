"""Enrol many people at once, from a list or from a folder tree."""
