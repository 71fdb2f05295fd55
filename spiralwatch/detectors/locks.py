"""`SlotLocked`: the write gate locked a slot, and it stays so until a person unlocks it."""

from spiralwatch.alerts.catalog import SLOT_LOCKED
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.events import SlotChange
from spiralwatch.text import excerpt


class Locks(Detector):
    def on_slot(self, change: SlotChange, ctx: Context) -> None:
        if change.state == "locked":
            summary = f"{change.slot} is locked until a person inspects it"
            summary += f": {excerpt(change.reason)}" if change.reason else ""
            ctx.alerts.fire(
                SLOT_LOCKED, change.slot, ctx.ts, summary, subject=change.slot, evidence=[ctx.seq]
            )
        elif change.state == "unlocked":
            ctx.alerts.release(SLOT_LOCKED, change.slot, ctx.ts)
