"""Fitted scikit-learn models as ours. Only this package ever unpickles a file."""
