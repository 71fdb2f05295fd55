"""`ReversalSpiral`: agents keep undoing each other's writes to a slot."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from spiralwatch import limits
from spiralwatch.alerts.catalog import REVERSAL_SPIRAL
from spiralwatch.detectors.archive import RowKey, Space
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.versions import SPIRAL_REVERSALS, Version, Versions
from spiralwatch.events import BadEvent, Event, MemoryWrite, SlotChange
from spiralwatch.settings import Settings

WINDOW_SECONDS = 30 * 60
LISTED_SLOTS = 20


class Slot(Versions):
    exempt: bool | None = None  # a person's decision, which outranks the patterns in the settings

    def is_exempt(self, name: str, settings: Settings) -> bool:
        if self.exempt is not None:
            return self.exempt
        return any(fnmatchcase(name, pattern) for pattern in settings.exempt_slots)


SLOTS = Space("slot", Slot)


@dataclass(slots=True)
class FlippingSlot:
    slot: str
    reversals: int
    contested: int


class Reversals(Detector):
    writes: int = 0
    slots: int = 0
    reversals: int = 0
    contested: int = 0
    spirals: int = 0
    flipping: dict[str, tuple[int, int]] = {}  # the slots last contested: reversals, and contested ones

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        return [(SLOTS, event.slot)] if type(event) is MemoryWrite else ()

    def admit(self, event: Event, ctx: Context) -> None:
        if (
            self.slots >= limits.SLOTS
            and type(event) is MemoryWrite
            and not ctx.archive.get(SLOTS, event.slot)
        ):
            raise BadEvent(f"the mission already has the limit of {limits.SLOTS:,} slots")

    def on_write(self, write: MemoryWrite, ctx: Context) -> None:
        slot = ctx.archive.get(SLOTS, write.slot) or Slot()
        self.writes += 1
        self.slots += not slot.latest
        change = slot.add(
            Version.of(write.value, write.agent, ctx.seq, write.slot), ctx.settings.reversal_history
        )
        if change == "same":
            return
        ctx.archive.put(SLOTS, write.slot, slot)
        if change == "new" or slot.is_exempt(write.slot, ctx.settings):
            return
        self.reversals += 1
        if change == "contested":
            self._contest(write.slot, slot, ctx)

    def on_slot(self, change: SlotChange, ctx: Context) -> None:
        if change.state in ("exempted", "watched"):
            slot = ctx.archive.get(SLOTS, change.slot) or Slot()
            slot.exempt, slot.contested_at, slot.spiral_until = change.state == "exempted", [], 0
            ctx.archive.put(SLOTS, change.slot, slot)
            if slot.exempt:
                ctx.alerts.release(REVERSAL_SPIRAL, change.slot, ctx.ts)

    def _contest(self, name: str, slot: Slot, ctx: Context) -> None:
        self.contested += 1
        spiral = slot.contest(ctx.ts, WINDOW_SECONDS, WINDOW_SECONDS)
        self.flipping.pop(name, None)
        self.flipping[name] = slot.reversals, slot.contested
        if len(self.flipping) > LISTED_SLOTS:
            del self.flipping[next(iter(self.flipping))]
        if spiral and not ctx.ended:
            self.spirals += spiral.begins
            ctx.alerts.fire(
                REVERSAL_SPIRAL,
                name,
                spiral.at,
                f"{', '.join(slot.agents())} undid each other's writes to {name} {slot.contested} times"
                f" ({SPIRAL_REVERSALS} within {WINDOW_SECONDS // 60} minutes is a spiral)",
                until=slot.spiral_until,
                subject=name,
                evidence=[version.seq for version in slot.latest],
            )

    def flipping_slots(self) -> list[FlippingSlot]:
        slots = [FlippingSlot(name, *counts) for name, counts in self.flipping.items()]
        return sorted(slots, key=lambda slot: (-slot.contested, slot.slot))
