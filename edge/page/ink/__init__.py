"""Pen ink on any paper: segment it, group it, and lift one group off the page."""
