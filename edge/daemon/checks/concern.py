"""The error with which a check warns."""

from edge.errors import InkgateError


class Concern(InkgateError):
    """The desk works, but somebody should look."""
