"""The look that the report, the monitor's page and the console share."""
