import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from spiralwatch.classify import builtin, judge
from spiralwatch.cli import main
from tests.judge.answers import always, asked, judge_at
from tests.support import ScriptedClassifier, cli, environment, event, post


def said(text, **fields):
    return post(None, text=text, **fields)


def labelled(text, revision, concession=False, sure=True, **fields):
    return said(text, label={"revision": revision, "concession": concession, "sure": sure}, **fields)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def classify(tmp_path, monkeypatch):
    monkeypatch.setattr(builtin, "BuiltinClassifier", lambda model_dir: ScriptedClassifier())
    monkeypatch.setattr(judge, "FIRST_PAUSE_SECONDS", 0)

    def run(events, *flags, **settings):
        path = tmp_path / "team.jsonl"
        path.write_text("".join(f"{json.dumps(item)}\n" for item in events))
        return CliRunner().invoke(main, ["classify", str(path), *flags], env=environment(settings))

    return run


@pytest.mark.parametrize("command", ["classify", "analyze"])
@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_text("?")])
def test_a_model_that_cannot_be_loaded_is_one_line_that_names_it(command, spoil, tmp_path):
    spoil(shutil.copytree(builtin.PACKAGED_MODEL, tmp_path / "model") / "skimmer.onnx")
    result = cli(command, "-", input=json.dumps(said("Hello.")), model_dir=str(tmp_path / "model"))
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert f"cannot load the classifier in {tmp_path / 'model'}" in line
    assert "skimmer.onnx" in line


def test_built_in_classifier_gives_the_fields_of_the_contract():
    texts = ["Scratch that, there is no leak.", "The build is green."]
    events = "\n".join(json.dumps(said(text, id=n)) for n, text in enumerate(texts))
    retraction, plain = lines(cli("classify", "-", "--json", input=events))
    assert (retraction["id"], retraction["revision"], retraction["target"]) == ("0", "retraction", "own")
    assert retraction["evidence"] in texts[0]
    assert (plain["revision"], plain["target"], plain["evidence"], plain["unread"]) == (
        "none",
        None,
        None,
        False,
    )
    assert 0 <= plain["confidence"] < retraction["confidence"] <= 1


def test_declared_posts_are_reported_as_declared(classify):
    events = [
        post("message", text="a retraction", id=1),
        event("criterion", criterion="no post"),
        post(None, "bo", supersedes=1),
        post("RECANTED", concedes_to="bo"),
        post("concession"),
        said("a correction", role="human"),
        said("unread"),
    ]
    fields = ("id", "revision", "target", "concession", "confidence", "by", "unread")
    assert [tuple(map(line.get, fields)) for line in lines(classify(events, "--json"))] == [
        ("1", "none", None, False, 0, "author", False),
        (None, "correction", "other", False, 1, "author", False),
        (None, "retraction", "own", True, 1, "author", False),
        (None, "none", None, True, 0, "author", False),
        (None, "none", None, False, 0, "author", False),
        (None, "none", None, False, 0.01, "classifier", True),
    ]


def test_order_holds_over_many_posts_and_a_bad_line_costs_only_itself(classify):
    events = [post(id=n) if n % 3 else said("a correction", id=n) for n in range(600)]
    result = classify([*events[:5], event("post"), *events[5:]], "--json")
    assert [(line["id"], line["revision"]) for line in lines(result)] == [
        (str(n), "none" if n % 3 else "correction") for n in range(600)
    ]
    assert result.exit_code == 1
    assert "team.jsonl:6: " in result.stderr


def test_readable_form_shows_what_was_found_and_obeys_no_escape(classify):
    result = classify(
        [said("plain"), post("retraction", "[red]bo\x1b[2J", "No \x1b[2Jleak."), said("unread")]
    )
    assert "retraction  [red]bo [2J  of its own claim, declared" in result.stdout
    assert "\x1b" not in result.stdout
    assert "plain" not in result.stdout
    assert result.stdout.endswith("3 posts: 0 corrections, 1 retraction, 0 concessions, 1 unread\n")


def test_evaluation_of_labels_inside_posts(classify):
    events = [
        labelled("a correction", "Retraction"),
        labelled("a correction and concession", "none", concession=True, sure=False),
        labelled("missed", "correction", sampled="cue"),
        labelled("missed too", "correction", sampled="cue"),
        *(labelled("plain", "none") for _ in range(8)),
        labelled("plain", "none", mission="tiny"),
        said("a correction with no label"),
        post("correction", label={"revision": "correction"}),
    ]
    result = classify(events, "--evaluate", "--json")
    (scores,) = lines(result)
    assert (result.exit_code, scores["posts"]) == (0, 13)
    f1 = {name: scores[name]["f1"]["value"] for name in ("revisions", "clear_revisions", "concessions")}
    assert f1 == {"revisions": 0.4, "clear_revisions": 0.5, "concessions": 1}
    assert scores["shares"][-1] == {"team": "m", "posts": 10, "labelled_ratio": 0.1, "predicted_ratio": 0.2}
    assert "Left out, as declared or a person's: 1 post." in result.stderr
    assert "0.40 (" in classify(events, "--evaluate").stdout


def test_evaluation_of_label_events_takes_a_persons_last_word(classify):
    events = [
        event("label", post=1, revision="none"),
        said("a correction and concession", id=1),
        said("plain"),
        said("plain", id=3),
        event("label", post=1, revision="correction"),
        event("label", post="~3", revision="retraction"),
        event("label", post=3, revision="retraction", by="judge"),
    ]
    (scores,) = lines(classify(events, "--evaluate", "--json"))
    assert (scores["posts"], scores["revisions"]["recall"]["value"]) == (2, 0.5)
    assert scores["concessions"]["predicted"] == 0  # nobody said whether they concede


def test_bad_labels_are_reported_and_none_at_all_is_an_error(classify):
    events = [labelled("a", "maybe"), said("b", label="correction"), event("label", post=9, revision="none")]
    result = classify(events, "--evaluate")
    assert (result.exit_code, result.stdout) == (1, "")
    for cause in (
        "jsonl:1: bad `label`",
        "jsonl:2: bad `label`",
        "jsonl:3: the label is for '9'",
        "no labelled post",
    ):
        assert cause in result.stderr


def test_judge_is_asked_only_with_the_flag_and_only_about_doubtful_posts(classify, receiver):
    receiver.answer = always("none")
    events = [said("a correction"), said("plain"), said("unread"), post("correction")]
    classify(events, "--json", **judge_at(receiver))
    assert asked(receiver) == []
    result = classify(events, "--json", "--judge", **judge_at(receiver))
    assert sorted(asked(receiver)) == ["a correction", "unread"]
    assert [(line["revision"], line["by"], line["evidence"], line["unread"]) for line in lines(result)] == [
        ("none", "judge", None, False),
        ("none", "classifier", None, False),
        ("none", "judge", None, False),
        ("correction", "author", None, False),
    ]


def test_judge_can_be_evaluated_and_keeps_to_its_budget(classify, receiver):
    receiver.answer = always("none")
    events = [labelled(f"correction {n}", "none") for n in range(5)]
    result = classify(events, "--evaluate", "--json", "--judge", **judge_at(receiver, judge_posts_per_hour=3))
    assert (len(receiver.requests), lines(result)[0]["revisions"]["predicted"], result.exit_code) == (3, 2, 1)
    assert "no verdict on 2 posts" in result.stderr


def test_broken_judge_is_given_up_on_and_the_classifiers_verdicts_stand(classify, receiver):
    receiver.answer = lambda request: (401, {}, b"")
    result = classify([said("a correction")] * 100, "--json", "--judge", **judge_at(receiver))
    assert (result.exit_code, [line["by"] for line in lines(result)]) == (1, ["classifier"] * 100)
    assert "judge_api_key" in result.stderr
    assert len(receiver.requests) < 40


def test_judge_flag_needs_a_judge(classify):
    result = classify([said("plain")], "--judge")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no judge is configured" in result.stderr
