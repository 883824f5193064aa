"""The instances of a JSON request as a model's rows."""
