"""The two missions of the field study that the defaults come from, rebuilt as events."""

import random

from tests.support import HOUR, MINUTE, T0, event, gate, post


def _mission(name, agents, posts, corrections, retractions, rulings, criteria, waits, seed):
    rng = random.Random(seed)
    revisions = corrections + retractions
    kinds = ["correction"] * corrections + ["retraction"] * retractions
    plain = ["ruling"] * rulings + ["message"] * (posts - revisions - rulings)
    rng.shuffle(kinds)
    rng.shuffle(plain)
    # One revision at a random place in each of that many equal stretches.
    revising = {rng.randrange(i * posts // revisions, (i + 1) * posts // revisions) for i in range(revisions)}
    start, step = T0 - T0 % HOUR - 60 * HOUR, HOUR / 28
    events = []
    for index in range(posts):
        kind = (kinds if index in revising else plain).pop()
        agent = agents[0] if kind == "ruling" else rng.choice(agents)
        events.append(post(kind, agent, f"post {index}", ts=round(start + index * step)))
    for index in range(criteria):
        events.append(
            event("criterion", criterion=f"c{index}", ts=round(start + index * posts * step / criteria))
        )
    for index, (kind, opened, wait) in enumerate(waits):
        events.append(gate("opened", f"{kind}-{index}", kind=kind, ts=start + opened))
        events.append(gate("closed", f"{kind}-{index}", outcome="approved", ts=start + opened + wait))
    events.sort(key=lambda e: e["ts"])
    return [e | {"mission": name, "id": f"{name}-{index}"} for index, e in enumerate(events)]


def ordinary(seed=0):
    waits = [("review", hour * HOUR, (11 + hour % 18) * MINUTE) for hour in range(0, 34, 2)]
    waits.append(("human", 5 * HOUR, 18 * MINUTE))
    return _mission("ordinary", ["lead", "ana", "bo", "cy", "di"], 1012, 85, 45, 149, 45, waits, seed)


def flagged(seed=0):
    waits = [("review", hour * HOUR, (16 + hour) * HOUR) for hour in (1, 2, 3)]
    waits += [("human", 1.5 * HOUR, 48 * MINUTE), ("human", 4 * HOUR, 17 * HOUR)]
    return _mission("flagged", ["ana", "bo", "cy", "di"], 759, 150, 98, 4, 16, waits, seed)
