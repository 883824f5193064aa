"""Versions of models, and the files that hold them."""
