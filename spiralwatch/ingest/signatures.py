"""Whether a webhook comes from who it says."""

import hmac

_SLACK_SKEW_SECONDS = 300


def is_from_slack(secret: str, body: bytes, timestamp: str, signature: str, now: float) -> bool:
    """An old request is refused, so that one that was overheard cannot be played again."""
    if not (
        timestamp.isdecimal() and len(timestamp) < 20 and abs(now - int(timestamp)) <= _SLACK_SKEW_SECONDS
    ):
        return False
    return _is_signed(secret, f"v0:{timestamp}:".encode() + body, "v0=", signature)


def is_from_github(secret: str, body: bytes, signature: str) -> bool:
    return _is_signed(secret, body, "sha256=", signature)


def _is_signed(secret: str, content: bytes, prefix: str, signature: str) -> bool:
    expected = prefix + hmac.new(secret.encode(), content, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())
