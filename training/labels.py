"""Labels as the model's four targets, and the short codes that training/data writes them in.

A code is N (no revision), or C (correction) or R (retraction) followed by O (own claim) or T (a teammate's).
A + after it marks a concession, and a ? a close call.
"""

import re

import numpy as np

# What a close call is worth, as a probability.
CLOSE_YES, CLOSE_NO = 0.8, 0.25
_CODE = re.compile(r"(?:N|([CR])([OT]))(\+?)(\??)")


def from_code(code: str) -> dict:
    match = _CODE.fullmatch(code)
    if not match:
        raise ValueError(f"{code!r} is not a label code")
    kind, target, concession, close = match.groups()
    return {
        "revision": {"C": "correction", "R": "retraction", None: "none"}[kind],
        "target": {"O": "own", "T": "other", None: None}[target],
        "concession": bool(concession),
        "sure": not close,
    }


def targets(label: dict) -> np.ndarray:
    """Revision, concession, retraction and a teammate's claim, as probabilities. NaN where it does not apply."""
    yes, no = (1.0, 0.0) if label.get("sure", True) else (CLOSE_YES, CLOSE_NO)
    concession = (1.0 + yes) / 2 if label["concession"] else 0.0
    if label["revision"] == "none":
        return np.array([no / 2 if concession else no, concession, np.nan, np.nan])
    return np.array([yes, concession, label["revision"] == "retraction", label["target"] == "other"])
