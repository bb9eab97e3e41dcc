"""Measure and refit the signature judge on labelled scans."""
