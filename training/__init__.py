"""From labelled rows to a model: solvers, tuning, calibration and evaluation."""
