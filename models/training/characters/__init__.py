"""The recipe for the models that compare rows of characters."""
