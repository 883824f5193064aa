"""The prediction log: its format, its place, and how it is written and read."""
