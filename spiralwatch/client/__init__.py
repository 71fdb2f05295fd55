"""The sending side: the client that agents call, and the transports under it."""
