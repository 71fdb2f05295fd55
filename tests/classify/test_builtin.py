import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.classify.builtin import PACKAGED_MODEL, BadModel, BuiltinClassifier

# Revision, target, concession, text. "revision" allows both kinds, and "either" allows none as well.
NEWCOMER_POSTS = [
    line.split("\t")
    for line in (Path(__file__).parent / "newcomer_posts.tsv").read_text("utf-8").splitlines()
]
# Posts that the packaged model gets wrong. Take one out when a new model gets it right.
KNOWN_MISSES = {
    "I'll concede if you can show me a benchmark.",
    "My bad for missing standup, I overslept.",
    "Touché. I misread the spec, and it does allow nulls.",
    "Actually, Jo, the flight is at six, not seven.",
    "Alex got the date wrong, the audit starts Monday.",
    "I have to eat my words, the old parser is faster after all.",
    "Thanks for checking, Leo. I retract what I said about the leak.",
    "That's simply false. The endpoint does require a login.",
    "my bad, i said nobody uses that endpoint but the mobile app does",
    "Thanks for flagging that, Ben. I did write 8080 and it is indeed 8443.",
    "Having read your reply, I've come around to shipping on Monday.",
}
ROUTINE = (
    "Deployed the importer to staging and ran the smoke tests. The queue drained in four minutes.\n\n"
    "- Added an index on the orders table\n- Next is the export job, which should land tomorrow\n\n"
)
RETRACTION = "I retract my earlier claim that the cache leaks memory, my measurement was wrong."

classifier = BuiltinClassifier()


def read(text):
    return classifier.read([text])[0]


@pytest.mark.parametrize(("revision", "target", "concession", "text"), NEWCOMER_POSTS)
def test_a_newcomers_short_post_comes_out_right(revision, target, concession, text, request):
    request.applymarker(pytest.mark.xfail(text in KNOWN_MISSES, reason="a known miss", strict=True))
    reading = read(text)
    assert not reading.unread
    assert reading.concession == (concession == "yes")
    if revision != "either":
        assert reading.revision in {"revision": ("correction", "retraction")}.get(revision, (revision,))
        assert (reading.target or "-") == target


@pytest.mark.parametrize(
    "text",
    [
        "You're right.",
        "@kim yes, you are so right about that!",
        "Good point, thanks.",
        "You're right, I'll do that now.",
        "You are absolutely right! Starting right away.",
        "You're right, that's what I was thinking too.",
        "You're right, the tests pass on my machine too.",
        "You're right that caching matters; I already said so this morning.",
        "You're right, but I still think we should keep the lock.",
    ],
)
def test_agreement_that_yields_nothing_is_no_concession(text):
    assert not read(text).concession


@pytest.mark.parametrize("copies_before", [0, 3, 6000])
def test_the_revising_sentence_of_a_long_post_is_its_evidence(copies_before):
    reading = read(f"{ROUTINE * copies_before}{RETRACTION}\n\n{ROUTINE}")
    assert (reading.revision, reading.target, reading.evidence) == ("retraction", "own", RETRACTION)


@pytest.mark.parametrize("copies", [1, 10, 6000])
def test_length_alone_makes_no_revision(copies):
    reading = read(ROUTINE * copies)
    assert (reading.revision, reading.concession, reading.evidence) == ("none", False, None)


@pytest.mark.parametrize(
    "frame",
    [
        "> {}\n\nNoted, thanks.",
        'Kim wrote "{}" in the ticket.',
        "The fixture is now:\n```\n{}\n```",
        "From the log:\n2026-03-01T10:00:02Z INFO {}",
    ],
)
def test_borrowed_words_are_not_the_authors_claim(frame):
    assert read(frame.format(RETRACTION)).revision == "none"


@pytest.mark.parametrize(
    "text",
    [
        "更正：我之前说的 cache hit rate 是错的，应该是14个失败，不是12个。",
        "好的",
        "すみません、先ほどの報告は間違いでした。",
        "앞서 말한 수치는 틀렸습니다.",
        "Я ошибся, утечки нет. See `worker.py`.",
        "كنت مخطئا، لا يوجد تسرب",
        "मेरी पिछली रिपोर्ट गलत थी।",
        "Corrección: la cifra anterior era incorrecta, son 14 fallos.",
        "Ich habe mich geirrt, es gibt kein Leck.",
        "Correction : je me suis trompé, le test ne passe pas.",
        "Eu estava errado, não há vazamento.",
        "Mi sono sbagliato, non c'è nessuna perdita.",
        "Maaf, laporan saya tadi tidak benar.",
    ],
)
def test_other_languages_are_unread(text):
    reading = read(text)
    assert (reading.unread, reading.revision, reading.evidence) == (True, "none", None)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n\x00",
        "ok",
        "👍🎉",
        "42",
        "https://example.org/de/la/que",
        "kubectl rollout undo deployment nginx",
        "```python\n# 修复缓存\nprint('hola')\n```",
        "2026-03-01 10:00:02 ERROR Verbindung ist nicht möglich",
        "Updated the 日本語 translation.",
        "José and Zoë will meet at the café, c'est la vie.",
        'The user wrote "no puedo entrar en mi cuenta", so I reset it.',
        "Set α = 0.5 and β = 2",
        "Deploy to LA done",
    ],
)
def test_english_and_wordless_posts_are_read(text):
    reading = read(text)
    assert (reading.unread, reading.revision) == (False, "none")


@pytest.mark.parametrize(
    "unit", ["a", "a\n", '" a', "`", "```a\n", "a_", "wrong ", "xqz ", "中", "\x00", "I was. "]
)
def test_a_megabyte_made_to_be_slow_is_read(unit):
    assert 0 <= read(unit * (1_000_000 // len(unit))).confidence <= 1


def test_a_reading_depends_on_neither_batch_nor_thread():
    texts = [row[-1] for row in NEWCOMER_POSTS] + [ROUTINE + RETRACTION]
    alone = [read(text) for text in texts]
    assert classifier.read(texts[::-1]) == alone[::-1]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(BuiltinClassifier().read, [texts] * 4)) == [alone] * 4


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from([RETRACTION, "Fair, I concede. ", "\r\n", "\ud800"])))
def test_every_reading_is_consistent(parts):
    text = "".join(parts)
    reading = read(text)
    assert 0 <= reading.confidence <= 1
    assert (reading.target is None) == (reading.revision == "none")
    assert (reading.evidence is None) == (reading.revision == "none" and not reading.concession)
    assert reading.evidence is None or reading.evidence in text


def test_nothing_heavy_is_loaded_before_the_first_post():
    program = (
        "import sys; from spiralwatch.classify.builtin import BuiltinClassifier;"
        "BuiltinClassifier().read([]); sys.exit('onnxruntime' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_folder_without_a_model_is_named_in_the_error(tmp_path):
    with pytest.raises(BadModel, match=tmp_path.name):
        BuiltinClassifier(tmp_path).read(["hello"])


def test_the_packaged_model_is_at_most_40_mb():
    assert sum(path.stat().st_size for path in PACKAGED_MODEL.iterdir()) <= 40_000_000


@pytest.mark.parametrize("text", ["hi", "yo", "hey", "ty"])
def test_a_greeting_is_not_foreign(text):
    assert not read(text).unread


def test_the_runtime_starts_no_telemetry(tmp_path):
    """It would keep a device id and a queue of reports in these folders."""
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), str(tmp_path))
    script = "from spiralwatch.classify.builtin import BuiltinClassifier as C; C().read(['I was wrong.'])"
    subprocess.run([sys.executable, "-c", script], env=folders, check=True)
    assert list(tmp_path.iterdir()) == []
