"""From the cells of a column to numbers, categories and labels."""
