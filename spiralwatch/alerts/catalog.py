"""Every alert, once."""

from typing import Literal, NamedTuple

from spiralwatch.settings import Severity as Severity

Status = Literal["healthy", "warning", "critical"]
STATUSES: tuple[Status, ...] = ("healthy", "warning", "critical")


class Rule(NamedTuple):
    name: str
    severity: Severity
    outlives_mission: bool = False


CORRECTION_RATE_HIGH = Rule("CorrectionRateHigh", "warning")
CORRECTION_SPIRAL = Rule("CorrectionSpiral", "critical")
CONCESSION_CASCADE = Rule("ConcessionCascade", "warning")
GATE_DARK = Rule("GateDark", "critical")
REVERSAL_SPIRAL = Rule("ReversalSpiral", "critical")
RULING_FORK = Rule("RulingFork", "warning")
MISSION_STALLED = Rule("MissionStalled", "warning")
# Memory is still there when the team has gone.
RETRACTION_RESIDUE = Rule("RetractionResidue", "warning", outlives_mission=True)
SLOT_LOCKED = Rule("SlotLocked", "critical", outlives_mission=True)
# A team that could not be read does not turn healthy by ending.
POSTS_UNREAD = Rule("PostsUnread", "warning", outlives_mission=True)

RULES = {rule.name: rule for rule in list(globals().values()) if isinstance(rule, Rule)}
