"""The stated limits. Input past one is refused with its cause, and costs nothing else."""

REQUEST_BYTES = 32 * 2**20
REQUEST_EVENTS = 100_000
EVENT_BYTES = 4 * 2**20
NESTING = 100
NAME_CHARS = 500
SLOT_CHARS = 2_000
LIST_ITEMS = 10_000
MISSION_LABELS = 100

# Per mission.
AGENTS = 5_000
OPEN_GATES = 5_000
SLOTS = 1_000_000
