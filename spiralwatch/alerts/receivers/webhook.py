"""Any server of the user's own. Signed as https://www.standardwebhooks.com describes."""

import base64
import contextlib
import hmac
import time

import msgspec

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers.base import Receiver
from spiralwatch.settings import BadSettings, Settings

_PREFIX = "whsec_"


class Webhook(Receiver):
    name = "webhook"
    final_statuses = (410,)

    def __init__(self, settings: Settings) -> None:
        assert settings.webhook_url
        self.url = str(settings.webhook_url.get_secret_value())
        self._key = _key(settings.webhook_secret.get_secret_value()) if settings.webhook_secret else None

    def body(self, notification: Notification) -> bytes:
        return msgspec.json.encode(notification)

    def headers(self, message_id: str, body: bytes) -> dict[str, str]:
        timestamp = int(time.time())
        headers = {"webhook-id": message_id, "webhook-timestamp": str(timestamp)}
        if self._key:
            digest = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        return headers


def _key(secret: str) -> bytes:
    before, _prefix, encoded = "".join(secret.split()).partition(_PREFIX)
    with contextlib.suppress(ValueError):
        if encoded and not before:
            bare = encoded.rstrip("=")
            if key := base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True):
                return key
    raise BadSettings(
        f"bad setting `webhook_secret`: it must be `{_PREFIX}` and a base64 key;"
        f" `echo {_PREFIX}$(openssl rand -base64 32)` makes one"
    )
