"""The BentoML service: routes, wire formats and guards."""
