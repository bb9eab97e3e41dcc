"""Recipes for the models that read and compare handwritten pages."""
