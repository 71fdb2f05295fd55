"""Missions that fill a page, and a way to read one without a browser."""

from html.parser import HTMLParser

from spiralwatch.guard import desk, timeouts
from spiralwatch.guard.protocol import Change, Grounds, Proposal, Report, Write
from tests.support import HOUR, event, gate, post, posts, write

MARKUP = "\"'></title></svg></pre><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}<!channel>&amp;"


def hold_a_write(harness, mission="m", slot="release", tail=""):
    """ana writes Friday, bo corrects it to Monday, and cy tries to put Friday back."""

    def change(number, agent, before, after):
        grounds = Grounds(f"{agent} saw {after}{tail}", (f"ticket-{number}{tail}",), f"trace{number}{tail}")
        changes = [Change(slot, "value", [before + tail] if before else [], [after + tail])]
        return Write(f"{slot.encode().hex()[:60]}-{number}", harness.now, agent + tail, changes, grounds)

    made = [change(1, "ana", None, "Friday"), change(2, "bo", "Friday", "Monday")]
    desk.report(harness.pipeline, Report(mission, made))
    return lambda: desk.propose(harness.pipeline, Proposal(mission, change(3, "cy", "Monday", "Friday")))


def everything(harness, mission="m", tail=""):
    """A mission with something in each section. `tail` ends every name and every text."""
    ana, bo, start = f"ana{tail}", f"bo{tail}", harness.now - 2 * HOUR
    finding, slot = f"finding{tail}", f"fact{tail}"
    claim = f"The refunds table drops every write that arrives after 22:00 UTC {tail}"
    events = [
        event("mission", state="started", labels={f"model{tail}": f"small{tail}"}, ts=start),
        gate("opened", f"review-1{tail}", kind="review", agent=ana, waits_on=bo, ts=start),
        gate("opened", f"sign-off{tail}", kind="human", ts=start),
        gate("opened", f"deploy-1{tail}", kind=f"deploy{tail}"),
        *posts(60, 0.1, agent=ana, text=f"early {tail}"),
        event("marker", name=f"observer{tail}"),
        *posts(100, 0.6, agent=bo, text=f"late {tail}", channel=f"general{tail}"),
        post("ruling", ana, f"ruled {tail}"),
        post("finding", ana, claim, id=finding),
        write(
            bo,
            f"Never write at night {tail}",
            f"rule{tail}",
            derived_from=[finding],
            justification=f"why {tail}",
        ),
        *[post("message", agent, claim, derived_from=[finding]) for agent in (bo, f"cy{tail}")],
        write(bo, f"Remember: {claim}", f"note{tail}"),
        post("retraction", ana, f"My query used local time {tail}", supersedes=finding),
        post("message", bo, claim),
        *[write((ana, bo)[turn % 2], {"unit": f"{turn % 2} {tail}"}, slot) for turn in range(5)],
        *[
            said
            for turn in range(3)
            for said in (
                post("message", bo, f"my claim {turn} {tail}"),
                post("message", ana, f"my objection {turn} {tail}"),
                post("concession", bo, f"I yield {turn} {tail}", concedes_to=ana),
            )
        ],
        post(None, ana, f"unread {tail}"),
        post(None, ana, f"{tail} a correction {tail}"),
    ]
    assert not harness.send([each | {"mission": mission} for each in events]).rejected
    assert hold_a_write(harness, mission, f"release{tail}", tail)().outcome == "held"
    harness.wait(harness.settings.write_hold_seconds + 1)
    timeouts.chore(harness.pipeline)
    assert hold_a_write(harness, mission, f"owner{tail}", tail)().outcome == "held"


class Parsed(HTMLParser):
    """`tags` has each element's name and attributes, and `text` what a person reads."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._texts = [], []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._texts.append(" " * (tag in ("br", "li", "p", "td", "th")))

    def handle_data(self, data):
        if self.cdata_elem not in ("style", "script"):
            self._texts.append(data)

    def values(self, attribute, tag=None):
        return [attrs[attribute] for name, attrs in self.tags if attribute in attrs and tag in (None, name)]

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)

    def action(self, name):
        return next(action for action in self.values("action") if action.startswith(f"/actions/{name}?"))


def read(harness, path, status=200, **options):
    answer = harness.http.get(path, **options)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8"), path
    return Parsed(answer.text)


def one_of_each_page(harness):
    """Follows links from the fleet: one page for each path and set of parameters, and every mission's own."""
    pages, waiting, kinds = {}, ["/"], set()
    while waiting:
        link = waiting.pop(0)
        path, _, query = link.partition("?")
        kind = path, *(pair.partition("=")[0] for pair in query.split("&"))
        if kind not in kinds and not path.startswith("/v1/"):
            kinds.add(kind)
            pages[link] = read(harness, link)
            waiting += [href.partition("#")[0] for href in pages[link].values("href", "a") if href[0] == "/"]
    return pages
