"""A short run of the simulation in `benchmarks/`, which catches a test that has come badly out of tune."""

import random
import statistics

from benchmarks.false_alarms import SETTINGS, pages
from spiralwatch.detectors.baseline import choose_baseline


def test_bursty_healthy_missions_are_seldom_paged_and_spiralling_ones_soon_and_once():
    rng, baseline = random.Random(1), choose_baseline(SETTINGS, [])
    healthy = [pages(rng, baseline, [rng.uniform(0.09, 0.15)] * 1012, 0.2) for _ in range(200)]
    spiralling = [pages(rng, baseline, [0.327] * 759, 0.2) for _ in range(60)]
    assert sum(map(bool, healthy)) <= 3
    assert {len(run) for run in spiralling} == {1}
    assert statistics.median(run[0] for run in spiralling) <= 110
