"""Verdicts at the console: stored once, checked across desks, queued for people, and decided."""
