"""Each module here defines `routers`, a list of routers made by `access.router_for`."""
