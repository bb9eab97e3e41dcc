"""Training of the three page networks: `python -m models.training.page`."""
