"""How often a healthy mission is paged, and how soon a spiralling one: `python -m benchmarks.false_alarms`.

Seeded missions go through the real detectors, post by post. Revisions follow a two-state Markov chain, so
that they come in bursts.
"""

import argparse
import random
import statistics
from collections.abc import Callable

from spiralwatch.alerts.catalog import CORRECTION_SPIRAL
from spiralwatch.detectors.archive import Archive
from spiralwatch.detectors.baseline import Baseline, choose_baseline
from spiralwatch.detectors.mission import Mission, Runner
from spiralwatch.events import Post
from spiralwatch.settings import Settings

SETTINGS = Settings.model_construct()  # the defaults, whatever the environment says
POSTS = [Post(mission="m", agent="a", text="", kind=kind) for kind in ("message", "correction")]
SECONDS_APART = 3600 / 28
JUMP_AT = 300


def pages(rng: random.Random, baseline: Baseline, shares: list[float], burstiness: float) -> list[int]:
    """The posts at which a mission with these shares, one for each post, is paged."""
    runner = Runner(Mission("m", baseline), Archive(), SETTINGS)
    revises = rng.random() < shares[0]
    for index, share in enumerate(shares):
        runner.apply(POSTS[revises], index * SECONDS_APART)
        revises = rng.random() < share * (1 - burstiness) + burstiness * revises
    episodes = runner.mission.episodes
    return [
        e.posts or 0
        for e in (*episodes.finished, *episodes.open.values())
        if e.name == CORRECTION_SPIRAL.name
    ]


def measure(baseline: Baseline, burstiness: float, missions: int, seed: int) -> dict[str, str]:
    rng = random.Random(seed)

    def run(count: int, shares: Callable[[], list[float]]) -> list[list[int]]:
        return [pages(rng, baseline, shares(), burstiness) for _ in range(count)]

    def paged(runs: list[list[int]]) -> str:
        return f"{sum(map(bool, runs)) / len(runs):.1%}"

    healthy = run(missions, lambda: [rng.uniform(0.09, 0.15)] * 1012)
    busy = run(missions // 4, lambda: [0.2] * 1012)
    hovering = run(missions // 4, lambda: [0.258] * 1012)
    spiralling = run(missions // 4, lambda: [0.327] * 759)
    jumping = run(missions // 4, lambda: [0.128] * JUMP_AT + [0.5] * 200)
    delays = [min((post for post in run if post > JUMP_AT), default=10**6) - JUMP_AT for run in jumping]
    return {
        "healthy (9–15%, 1,012 posts): paged": paged(healthy),
        "20%, 1,012 posts: paged": paged(busy),
        "25.8%, 1,012 posts: pages for each that is paged": f"{statistics.mean(len(r) for r in hovering if r):.2f}",
        "32.7%, 759 posts: paged": paged(spiralling),
        "32.7%: pages for each": f"{statistics.mean(map(len, spiralling)):.2f}",
        "32.7%: median posts to the page": f"{statistics.median(r[0] if r else 10**6 for r in spiralling):.0f}",
        "jump to 50%: median posts to the page": f"{statistics.median(delays):.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--missions", type=int, default=4000, help="healthy ones; a quarter as many of each other kind"
    )
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    default = choose_baseline(SETTINGS, [])
    learned = choose_baseline(SETTINGS, [0.09 + 0.06 * index / 99 for index in range(100)])
    columns = {
        "bursty": measure(default, 0.2, args.missions, args.seed),
        "independent": measure(default, 0, args.missions, args.seed),
        f"bursty, learned threshold {learned.threshold:.1%}": measure(learned, 0.2, args.missions, args.seed),
    }
    print("| | " + " | ".join(columns) + " |\n" + "| --- " * (len(columns) + 1) + "|")
    for row in columns["bursty"]:
        print(f"| {row} | " + " | ".join(column[row] for column in columns.values()) + " |")


if __name__ == "__main__":
    main()
