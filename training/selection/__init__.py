"""Choosing a model on held-out folds."""
