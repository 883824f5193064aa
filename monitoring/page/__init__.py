"""The page that `monitor -o` writes."""
