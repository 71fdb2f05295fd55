from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from spiralwatch.pages.chart import share_chart
from spiralwatch.pages.quotes import quote_post
from tests.support import event, posts

words = st.text("ab \n", max_size=200)


@given(words, words, st.integers(10, 300))
def test_a_quote_is_a_bounded_piece_of_the_post_around_its_sentence(before, after, chars):
    text = f"{before}WRONG{after}"
    quote = quote_post(SimpleNamespace(text=text, evidence="WRONG", cut=False), chars)
    shown = quote.before + quote.marked + quote.after
    assert quote.marked == "WRONG"
    assert shown.strip("…") in text
    assert len(shown) <= chars + len("…WRONG…")
    assert quote.whole == (shown == text) == (len(before + after) <= chars)


def test_the_chart_puts_the_share_its_limits_and_its_flags_on_one_scale(harness):
    harness.send(posts(100, 0.1), event("marker", name="observer"), posts(100, 0.5))
    summary = harness.reader.summary("m")
    chart = share_chart(summary, harness.reader.timeline("m"))
    assert [tick.label for tick in chart.y_ticks] == ["0%", "20%", "40%", "60%"]
    assert chart.end == (100, round(100 - 50 / 0.6, 2))
    assert (chart.threshold_y, chart.baseline_y) == (57, 78.67)
    assert {flag.kind: flag.x for flag in chart.flags} == {"marker": 50} | {
        alert.severity: alert.fired_at_post / 2 for alert in summary.alerts
    }
