"""Hopfield networks, and their uses: recalling signatures and mending lost ink."""
