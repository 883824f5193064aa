"""Learning the encoding from the training rows."""
