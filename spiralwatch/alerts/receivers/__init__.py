"""The places that notifications go to, one to a file."""

from spiralwatch.alerts.notification import routes
from spiralwatch.alerts.receivers.alertmanager import Alertmanager
from spiralwatch.alerts.receivers.base import Receiver
from spiralwatch.alerts.receivers.pagerduty import PagerDuty
from spiralwatch.alerts.receivers.slack import Slack
from spiralwatch.alerts.receivers.webhook import Webhook
from spiralwatch.settings import Settings


def configured_receivers(settings: Settings) -> list[Receiver]:
    """Raises `BadSettings`."""
    kinds = {kind.name: kind for kind in (Webhook, PagerDuty, Slack, Alertmanager)}
    return [kinds[route.receiver](settings) for route in routes(settings)]
