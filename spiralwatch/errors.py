"""The errors that are meant for users."""


class SpiralwatchError(Exception):
    """Its message names the cause, holds no secret, and is all that a user needs to see."""
