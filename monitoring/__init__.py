"""What a model did after it was trained: the prediction log, and what can be learnt from it."""
