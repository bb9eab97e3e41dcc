"""Taught forms: recognise a page, lay its blank over it, and read its fields."""
