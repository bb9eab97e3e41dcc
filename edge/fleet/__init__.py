"""Certificates, broker configs and bundles for a fleet of desks."""
