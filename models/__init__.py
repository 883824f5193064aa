"""What a model is: its schema, encoding, scorer, stored format and registry."""
