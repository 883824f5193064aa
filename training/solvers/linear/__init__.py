"""Solvers for linear SVMs, in the primal."""
