"""What only the operator does to a mission. Labels and slot decisions are events."""

from typing import Annotated

from fastapi import Query

from spiralwatch.api.access import router_for
from spiralwatch.api.parameters import AlertId, MissionName
from spiralwatch.api.responses import NOT_FOUND
from spiralwatch.api.service import ServiceDep
from spiralwatch.pipeline import actions

router = router_for("operate", tags=["operations"], prefix="/v1/missions/{mission:name}")
router.responses |= NOT_FOUND
routers = [router]


@router.post("/alerts/{alert}/acknowledge", status_code=204)
def acknowledge(service: ServiceDep, mission: MissionName, alert: AlertId) -> None:
    """Somebody is on it. The alert goes on firing, and PagerDuty stops escalating."""
    actions.acknowledge(service.pipeline, mission, alert)


@router.post("/silence", status_code=204)
def silence(
    service: ServiceDep,
    mission: MissionName,
    minutes: Annotated[float, Query(ge=0, le=actions.LONGEST_SILENCE_MINUTES)],
) -> None:
    """Page for nothing new in this time. What still fires after it pages then. 0 ends a silence."""
    actions.silence(service.pipeline, mission, minutes)


@router.post("/recompute", status_code=204)
def recompute(service: ServiceDep, mission: MissionName) -> None:
    """Rebuild the mission from its log with the service's present settings, and page for none of it."""
    actions.recompute(service.pipeline, mission)


@router.post("/delete", status_code=204)
def delete(service: ServiceDep, mission: MissionName) -> None:
    """Delete everything of the mission."""
    actions.delete(service.pipeline, mission)
