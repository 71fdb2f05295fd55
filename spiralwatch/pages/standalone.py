"""Missions' pages as one file, which needs no service and runs no script."""

from collections.abc import Sequence

from spiralwatch.alerts.catalog import STATUSES
from spiralwatch.health.reader import Reader
from spiralwatch.pages.mission import AMPLE, mission_view
from spiralwatch.pages.render import Viewer, render

_REVISIONS = 200


def standalone_page(reader: Reader, names: Sequence[str]) -> str:
    views = [mission_view(reader, name, AMPLE) for name in names]  # a file has no next page
    views.sort(key=lambda view: (-STATUSES.index(view.summary.status), not view.summary.diagnosis))
    revisions = {name: reader.posts(name, "revisions", _REVISIONS) for name in names}
    return render("standalone", Viewer(), views=views, revisions=revisions)
