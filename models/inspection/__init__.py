"""What a model can say about rows besides their class."""
