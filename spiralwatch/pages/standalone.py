"""Missions' pages as one file, which needs no service and runs no script."""

from collections.abc import Sequence

from spiralwatch.alerts.catalog import STATUSES
from spiralwatch.health.reader import Reader
from spiralwatch.pages.mission import Sizes, mission_view
from spiralwatch.pages.render import Viewer, render

# A file has no next page, so it holds more.
_SIZES = Sizes(alerts=20, evidence=12, slots=20, posts=10, concessions=50)
_REVISIONS = 200


def standalone_page(reader: Reader, names: Sequence[str]) -> str:
    views = [mission_view(reader, name, _SIZES) for name in names]
    views.sort(key=lambda view: (-STATUSES.index(view.summary.status), not view.summary.diagnosis))
    revisions = {name: reader.posts(name, "revisions", _REVISIONS) for name in names}
    return render("standalone", Viewer(), views=views, revisions=revisions)
