"""Users' files in, typed batches out."""
