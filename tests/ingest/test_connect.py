import json

import pytest
from click.testing import CliRunner

from spiralwatch.cli.connect import command
from tests.ingest.reading import write

THEIRS = {
    "permissions": {"allow": ["Bash(echo é)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


@pytest.fixture
def settings(tmp_path):
    return tmp_path / ".claude/settings.local.json"


def connect(project, *options, status=0):
    tokens = dict.fromkeys(("SPIRALWATCH_TOKEN", "SPIRALWATCH_AGENT_TOKEN"), "hunter2-hunter2-hunter2")
    result = CliRunner().invoke(command, ["claude-code", str(project), *options], env=tokens)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n",
        json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        json.dumps(THEIRS),
        '{\n  "permissions": {"allow": ["a", "b"]},\n\n  "hooks": {"Stop": [ {} ] },\n  "n": 1.50\n}\n',
        '{ "model": "opus" }',
    ],
    ids=["as Claude Code writes it", "windows", "one line", "by hand", "no hooks"],
)
def test_connecting_twice_adds_once_and_removing_restores_every_byte(tmp_path, settings, text):
    write(settings, text).chmod(0o600)
    connect(tmp_path)
    once = settings.read_bytes()
    assert "already" in connect(tmp_path)
    assert settings.read_bytes() == once and b"hunter2" not in once
    before, after = json.loads(text), json.loads(once)
    assert after["hooks"]["Stop"][:-1] == before.get("hooks", {}).get("Stop", [])
    assert after | {"hooks": None} == before | {"hooks": None}
    connect(tmp_path, "--remove")
    assert settings.read_bytes() == text.encode()
    assert settings.stat().st_mode & 0o777 == 0o600


def test_removing_leaves_nothing_of_a_file_that_it_made(tmp_path):
    connect(tmp_path, "--shared")
    assert (tmp_path / ".claude/settings.json").exists()
    connect(tmp_path, "--remove")
    assert list(tmp_path.iterdir()) == []


def test_a_new_address_replaces_the_old_and_keeps_what_was_added_since(tmp_path, settings):
    connect(tmp_path)
    changed = json.loads(settings.read_text())
    changed["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    write(settings, changed)
    connect(tmp_path, "--url", "https://watch.example/", "--mission", "a&b")
    (handler,) = json.loads(settings.read_text())["hooks"]["PostToolUse"][0]["hooks"]
    assert (handler["url"], handler["timeout"]) == (
        "https://watch.example/v1/hooks/claude-code?mission=a%26b",
        2,
    )
    connect(tmp_path, "--remove")
    assert json.loads(settings.read_text()) == {"hooks": THEIRS["hooks"]}


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"Stop": {}}}'])
def test_a_file_that_is_not_understood_is_not_touched(tmp_path, settings, text):
    write(settings, text)
    assert "left as it is" in connect(tmp_path, status=1)
    assert settings.read_text() == text


def test_a_password_in_the_address_is_not_written(tmp_path, settings):
    assert "hunter2" not in connect(tmp_path, "--url", "https://me:hunter2@watch.example", status=2)
    assert not settings.exists()
