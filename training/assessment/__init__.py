"""How good a model is, and what a user should know about it."""
