"""The `svmserve` command: it parses, calls and prints."""
