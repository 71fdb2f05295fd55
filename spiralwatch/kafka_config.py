"""What the producer and the consumer must agree on: the topic's shape, and TLS."""

import logging
import ssl

from spiralwatch import limits
from spiralwatch.settings import BadSettings, Settings

PARTITIONS = 12
# The largest event, its key and the framing.
RECORD_BYTES = limits.EVENT_BYTES + 2**16


def ssl_context(settings: Settings) -> ssl.SSLContext | None:
    """None where the protocol has no TLS. Raises `BadSettings`."""
    if not settings.kafka_security_protocol.endswith("SSL"):
        return None
    setting = "kafka_ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            setting = "kafka_cert_file"
            # With no password given, OpenSSL would ask the terminal for an encrypted key's.
            context.load_cert_chain(settings.kafka_cert_file, password="")
    except OSError as error:
        raise BadSettings(f"bad setting `{setting}`: not a usable PEM file ({error.strerror})") from None
    return context


def sasl_login(settings: Settings) -> tuple[str, str] | None:
    """User and password, or None where the protocol has no SASL. Raises `BadSettings`."""
    if not settings.kafka_security_protocol.startswith("SASL"):
        return None
    if not (settings.kafka_username and settings.kafka_password):
        raise BadSettings(f"{settings.kafka_security_protocol} needs `kafka_username` and `kafka_password`")
    # At debug level these libraries log their configuration and their requests, password and all.
    for logger in map(logging.getLogger, ("kafka", "aiokafka")):
        logger.setLevel(max(logger.getEffectiveLevel(), logging.INFO))
    return settings.kafka_username, settings.kafka_password.get_secret_value()
