import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.classify.prose import END_CHARS, MAX_WORDS, sentences


def texts(post):
    return [post[sentence.start : sentence.end] for sentence in sentences(post)]


def words(post):
    return [word for sentence in sentences(post) for word in sentence.words]


def test_headings_items_and_sentences_come_apart():
    post = "## Status\nTests pass, e.g. the slow ones. Lint is next!\n\n- one thing\n2. another"
    assert texts(post) == [
        "Status",
        "Tests pass, e.g. the slow ones.",
        "Lint is next!",
        "one thing",
        "another",
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_wrapped_sentence_stays_whole(line_end):
    sentence = f"The figure that I gave in the report this morning for the second run{line_end}was wrong."
    assert texts(f"{sentence}{line_end}Next topic.") == [sentence, "Next topic."]


def test_names_and_figures_become_placeholders():
    post = "@kim PR-12 in `a.b()` and src/app.py DOES take 3.5s, see https://example.org/x"
    assert " ".join(words(post)) == "@ # in ` and ` *does take 0 , see `"


@pytest.mark.parametrize(
    "borrowed",
    [
        "> I was wrong",
        "```\nI was wrong\n```",
        "```text\n\nI was wrong.\n\n```",
        "~~~\nI was wrong\n~~~",
        "```\nI was wrong",
        "`I was wrong`",
        'Kim wrote "I was wrong. Sorry."',
        "Kim wrote “I was wrong”",
        "Kim wrote 'I'm wrong'",
        "2026-03-01 10:00:02,113 ERROR my count was wrong",
        "[WARN] my count was wrong",
        "ValueError: my count was wrong",
        '{"text": "I was wrong"}',
        "$ echo I was wrong",
        "The log:\n\n    started\n\n    I was wrong\n\nThat is all.",
        "**The log:**\r\n\r\n\tI was wrong",
        "\t```\nI was wrong\n\t```",
        "<pre><code>one\n\nI was wrong</code></pre>",
        "<code>I was wrong</code>",
        '<blockquote cite="kim">I was <b>wrong</b>.</blockquote>',
        "2026-03-01 10:00:02 kim: I was wrong",
        "[10:00:02] kim: I was wrong",
        "ERROR: my count was wrong",
        "FAILED tests/test_count.py::test_sum - the count was wrong",
    ],
)
def test_quotations_code_and_logs_are_left_out(borrowed):
    found = words(f"Look here.\n{borrowed}")
    assert "look" in found
    assert "wrong" not in found


@pytest.mark.parametrize(
    "post",
    [
        "```\ncode\n```\nI was wrong.",
        "> it is 12\nI was wrong.",
        "Error: my count was wrong.",
        "The agents' count was wrong, and so is the users' one.",
        'The 5" disk figure was wrong, as was the 3" one.',
        "A stray ` here.\n\nI was wrong about `x`.",
        "I was\x00wrong\ud800.",
        "The log:\n\n    started\n\nI was wrong.",
        "Two things:\n\n    - I was wrong.",
        "1. The count:\n\n    I was wrong.",
        "Update:\n    I was wrong.",
        "The run is over.\n\n    I was wrong.",
        "An unclosed <pre> tag. I was wrong.",
        "[10:00:02] I was wrong.",
        "The run that I had started on the second machine at\n10:00:02 shows that I was wrong.",
    ],
)
def test_the_authors_own_words_are_kept(post):
    assert "wrong" in words(post)


def test_both_ends_of_a_huge_post_are_read():
    found = texts("First. " + "Filler goes here. " * 60_000 + "Last.")
    assert (found[0], found[-1]) == ("First.", "Last.")
    assert sum(map(len, found)) <= 2 * END_CHARS


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([*"`\"'.,>-*\n\r \x00é中", "```", "word ", "1. ", "long one, " * 30])).map(
        "".join
    )
)
def test_sentences_are_short_ordered_spans_of_the_text(post):
    position = 0
    for sentence in sentences(post):
        assert position <= sentence.start < sentence.end <= len(post)
        assert 0 < len(sentence.words) <= MAX_WORDS
        position = sentence.end
