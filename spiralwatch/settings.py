"""Every setting, once. Each is a key of the TOML config file and a variable `SPIRALWATCH_<NAME>`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    DirectoryPath,
    Field,
    Secret,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from spiralwatch.errors import SpiralwatchError
from spiralwatch.events.clean import clean_word

Severity = Literal["warning", "critical"]
Minutes = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SecretUrl(Secret[AnyHttpUrl]):
    """A receiver's URL is often its password."""

    def _display(self) -> str:
        return "**********"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SPIRALWATCH_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs `token`."""
    port: int = Field(8471, ge=0, le=65535)
    """The port to listen on."""
    public_url: AnyHttpUrl | None = None
    """The address that people reach the service at, for the links in notifications."""
    url: str = "http://127.0.0.1:8471"
    """Where commands and the Python client find the service."""
    database: SecretStr | None = None
    """A SQLAlchemy URL, for SQLite or PostgreSQL. Unset: SQLite in the user's data folder."""
    retention_days: float | None = Field(None, gt=0)
    """Delete a mission that has ended this many days after its last event arrived. Unset: keep all."""

    token: SecretStr | None = None
    """The operator's bearer token, which may do everything."""
    agent_token: SecretStr | None = None
    """The agents' token, which may only send events, and no `label` or `slot`."""
    reader_token: SecretStr | None = None
    """The token of Prometheus or a board, which may only read."""

    kafka: str | None = None
    """Kafka's bootstrap servers, such as `localhost:9092`. Unset: HTTP only."""
    topic: str = "spiralwatch.events"
    """The topic to consume."""
    kafka_group: str | None = None
    """The consumer group. Unset: one named after the database, so that its workers share the topic."""
    kafka_session_timeout_seconds: float = Field(15, ge=1)
    """How long a silent worker keeps its partitions."""
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How to talk to the brokers."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """The SASL mechanism."""
    kafka_username: str | None = None
    """The SASL user."""
    kafka_password: SecretStr | None = None
    """The SASL password."""
    kafka_ca_file: Path | None = None
    """The authority that signed the brokers' certificates. Unset: the system's."""
    kafka_cert_file: Path | None = None
    """A PEM file with the client's certificate and key, for mutual TLS."""

    baseline: float = Field(0.128, gt=0, le=0.5)
    """The usual correction share, until the fleet's own is learned."""
    baseline_sigma: float = Field(0.065, gt=0, le=0.2)
    """Its standard deviation between missions. The threshold lies two of these above the baseline."""
    learn_baseline: bool = True
    """Take the baseline from the fleet, once ten missions of 100 posts have ended."""
    gate_dark_minutes: Minutes = 45
    """How long a gate may stay open."""
    gate_dark_minutes_by_kind: dict[Annotated[str, AfterValidator(clean_word)], Minutes] = {}
    """The same for single kinds of gate, such as `{"human": 240}`."""
    stall_minutes: Minutes = 60
    """How long a mission that was declared `started` may be silent."""
    reversal_history: int = Field(8, ge=2, le=64)
    """How many of a slot's earlier values count as restored when written again."""
    exempt_slots: list[str] = []
    """Patterns, such as `["locks/*"]`, for slots that alternate by design."""
    residue_grace_seconds: float = Field(60, ge=0)
    """How long a team has to clean up after a retraction."""
    write_hold_seconds: float = Field(600, gt=0, allow_inf_nan=False)
    """How long the write gate waits for a second witness before it locks the slot."""
    max_correction_depth: int = Field(4, ge=1)
    """How many corrections upon corrections of one fact the write gate lets through in a row."""
    frozen_slots: list[str] = []
    """Patterns, such as `["reference/*"]`, for slots that no agent may change through the write gate."""
    metrics_max_missions: int = Field(1000, ge=1)
    """How many missions have series of their own. Past it, the worst are kept."""
    metrics_idle_hours: float = Field(6, gt=0)
    """How long a silent mission with no open gate and no firing alert keeps its series."""

    webhook_url: SecretUrl | None = None
    """Where alert notifications are posted."""
    webhook_secret: SecretStr | None = None
    """Signs them, as Standard Webhooks describes: `whsec_` and a base64 key."""
    webhook_severity: Severity = "critical"
    """The lowest severity that the webhook gets."""
    pagerduty_routing_key: SecretStr | None = None
    """The integration key of a PagerDuty service (Events API v2)."""
    pagerduty_url: AnyHttpUrl = AnyHttpUrl("https://events.pagerduty.com/v2/enqueue")
    """PagerDuty's endpoint. Accounts in the EU have another."""
    pagerduty_severity: Severity = "critical"
    """The lowest severity that PagerDuty gets."""
    slack_webhook_url: SecretUrl | None = None
    """A Slack incoming webhook."""
    slack_severity: Severity = "critical"
    """The lowest severity that Slack gets."""
    alertmanager_url: SecretUrl | None = None
    """An Alertmanager to send alerts to directly, for use without Prometheus."""
    alertmanager_severity: Severity = "critical"
    """The lowest severity that Alertmanager gets."""

    slack_signing_secret: SecretStr | None = None
    """Turns on Slack's Events API as a source."""
    slack_ignore_bots: list[str] = []
    """Ids of bots or apps whose messages are not the team's."""
    github_secret: SecretStr | None = None
    """Turns on GitHub's webhooks as a source of review gates."""
    github_blocking: bool = False
    """Whether a waiting review blocks the team, and so pages."""

    model_dir: DirectoryPath | None = None
    """A classifier that you trained yourself. Unset: the built-in one."""
    judge: Literal["openai", "anthropic"] | None = None
    """The protocol of an LLM judge. Unset: no judge, and no post leaves the machine."""
    judge_url: SecretUrl | None = None
    """The judge's base URL. Unset: that provider's own."""
    judge_model: str | None = None
    """The judge's model."""
    judge_api_key: SecretStr | None = None
    """The judge's API key."""
    judge_min_confidence: float = Field(0.1, ge=0, le=1)
    """Posts that the built-in classifier finds less likely than this to be revisions are not judged."""
    judge_posts_per_hour: int = Field(600, ge=1)
    """The judge's budget."""
    judge_timeout_seconds: float = Field(30, gt=0)
    """How long the judge may take over one post."""

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: Any) -> Any:
        """Kubernetes sets SPIRALWATCH_PORT=tcp://… in every pod beside a Service of that name."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    def offline(self) -> "Settings":
        """The same detectors, with nothing that reaches another machine or deletes data."""
        outward = (
            "webhook_url",
            "pagerduty_routing_key",
            "slack_webhook_url",
            "alertmanager_url",
            "judge",
            "kafka",
        )
        return self.model_copy(update=dict.fromkeys((*outward, "database", "retention_days")))

    @property
    def base_url(self) -> str:
        """Where links point."""
        if self.public_url:
            return str(self.public_url).rstrip("/")
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


class BadSettings(SpiralwatchError):
    """The message names the setting and the cause, and never its value."""


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags outrank the environment, which outranks the file."""
    try:
        from_file = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
        given = {name: value for name, value in flags.items() if value is not None}
        return Settings(
            **({k.lower(): v for k, v in from_file.items()} | EnvSettingsSource(Settings)() | given)
        )
    except ValidationError as error:
        problems = (
            f"`{'.'.join(map(str, problem['loc']))}`: "
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise BadSettings(f"bad setting {'; '.join(problems)}") from None
    except SettingsError as error:
        raise BadSettings(f"{error}: lists and tables are written as JSON") from None
    except (OSError, ValueError) as error:
        raise BadSettings(f"{config}: {error}") from None
