"""Signatures: from lifted ink to traits, evidence and a verdict."""
