"""Each site's people and forms, and the logs of changes that its desks follow."""
