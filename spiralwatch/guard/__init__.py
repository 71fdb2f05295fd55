"""The service's side of the write gate: which writes may pass, and what it remembers to decide that."""
