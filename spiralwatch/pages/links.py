"""Where the pages are.

A mission's name may hold anything, so only its own page has the name in its path. Every other page, and every
form, has it in the query: a browser would change the line ends in a hidden field.
"""

import re
from urllib.parse import quote, urlencode

_LOCAL = re.compile(
    r"/(?![/\\])[!-~]*"
)  # a browser reads `//` and `/\` as another host, and skips white space


def url(path: str, **query: object) -> str:
    stated = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(stated, doseq=True, quote_via=quote)}" if stated else path


def api_url(mission: str, resource: str) -> str:
    return f"/v1/missions/{quote(mission, safe='')}/{resource}"


def local_or(wanted: str, otherwise: str) -> str:
    return wanted if _LOCAL.fullmatch(wanted) else otherwise
