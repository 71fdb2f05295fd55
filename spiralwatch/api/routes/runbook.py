"""The runbook, which every alert links to. It needs no database."""

from fastapi import Request, Response

from spiralwatch.api.html import page, page_router
from spiralwatch.pages.runbook import runbook_html

router = page_router("read")
routers = [router]


@router.get("/runbook")
def runbook(request: Request) -> Response:
    return page(request, "runbook", runbook=runbook_html())
