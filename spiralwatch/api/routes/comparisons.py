"""Missions against each other."""

from spiralwatch.api.access import router_for
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.health.comparison import Comparison, Distribution, Grouping

router = router_for("read", tags=["comparisons"], prefix="/v1")
routers = [router]


@router.get("/compare", response_model=Comparison, responses=NOT_FOUND)
def compare(service: ServiceDep, a: str, b: str) -> Json:
    """Two missions side by side, with b's figures over a's, and each placed in the fleet."""
    return Json(service.reader.compare(a, b))


@router.get("/groups", response_model=Grouping)
def groups(service: ServiceDep, label: str) -> Json:
    """The fleet, grouped by one of its missions' labels."""
    return Json(service.reader.groups(label))


@router.get("/distribution", response_model=Distribution)
def distribution(service: ServiceDep) -> Json:
    """How the fleet's figures are spread."""
    return Json(service.reader.distribution())
