"""The central console and the duty-station dashboard."""
