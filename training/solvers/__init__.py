"""The ways to fit an SVM, behind one `Learner` protocol."""
