"""The HTTP service: routes, access, metrics and pages."""
