"""From a table to a tuned, versioned SVM behind a typed HTTP API."""
