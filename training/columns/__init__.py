"""Learning from texts, dates and vectors, and judging whether they are worth reading."""
