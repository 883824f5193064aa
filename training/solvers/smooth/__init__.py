"""The solver of the default model: the smooth hinge loss, on features or on landmarks."""
