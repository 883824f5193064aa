"""The columns that a model reads, and how their cells become features."""
