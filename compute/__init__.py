"""Arrays, threads, numba and SIMD. Nothing here knows what an SVM is."""
