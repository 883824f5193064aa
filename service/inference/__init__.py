"""From a call to its answer. Nothing here knows a transport."""
