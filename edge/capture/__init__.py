"""Sources of sheets and of claims. Nothing here decodes an image or knows a verdict."""
