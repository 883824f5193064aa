"""Linear and RBF machines, and the scorer that runs them."""
