"""Associative memory, and what it is used for."""
