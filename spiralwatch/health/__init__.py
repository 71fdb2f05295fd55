"""What the detectors found, as people and programs read it."""
