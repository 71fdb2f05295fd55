"""Which teams are left out together. Each group holds at least 40 revisions."""

FOLDS = {
    "without-whest": ("whest",),
    "without-fray": ("fray", "lawpdf", "claude-x-codex"),
    "without-debate": ("debate", "aktreader", "atmos", "who_when"),
    "without-scrml": ("scrml", "axon", "familiar", "particlesim"),
}
LABELLED_TEAMS = frozenset(team for teams in FOLDS.values() for team in teams)
