"""The exact solver for the hinge loss, with either kernel."""
