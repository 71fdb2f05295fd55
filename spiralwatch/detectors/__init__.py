"""Per-mission state, events in, findings out. No I/O, and the clock is passed in.

A new detector is a `Detector` in a file of its own, and one line in `registry.py`.
"""
