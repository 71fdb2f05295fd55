"""What a mission's text suggests, apart from what its agents declared."""

from spiralwatch.api.access import router_for
from spiralwatch.api.parameters import MissionName
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.suspects.results import Suspects

router = router_for("read", tags=["missions"], prefix="/v1/missions/{mission:name}")
router.responses |= NOT_FOUND
routers = [router]


@router.get("/suspects", response_model=Suspects)
def suspects(service: ServiceDep, mission: MissionName) -> Json:
    """Suspected residue, retracted claims that came back, and agreement that has one source."""
    return Json(service.reader.suspects(mission))
