"""What `spiralwatch gate` says when it is set up wrongly."""

import importlib.util

import pytest
from click.testing import CliRunner

from spiralwatch.cli import main

SECRET = "a-secret-that-is-long-enough"


def refusal(*arguments, server="no-such-program"):
    result = CliRunner().invoke(main, ["gate", "--mission", "m", *map(str, arguments), "--", server])
    assert isinstance(result.exception, SystemExit) and result.exit_code
    return result.output


def test_it_is_never_open_to_anonymous_callers():
    assert "either --agent" in refusal("--port", 1234)


def test_without_fastmcp_it_names_the_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install '.[gate]'" in refusal("--agent", "ana")


def test_a_server_that_does_not_start_is_named(tmp_path, capfd):
    with pytest.raises(SystemExit):
        main(["gate", "--mission", "m", "--agent", "a", "--state-dir", str(tmp_path), "no-such-program"])
    assert "cannot connect to the memory server" in (error := capfd.readouterr().err)
    assert "no-such-program" in error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "names no agent"),
        ('ana = "short"', "at least 16"),
        (f'ana = "{SECRET}"\nbo = "{SECRET}"', "same token"),
        (f"ana = {SECRET}", "line 1"),
        (f'"(write gate)" = "{SECRET}"', "cannot name an agent"),
    ],
)
def test_a_bad_file_of_tokens(tmp_path, content, cause):
    (file := tmp_path / "tokens.toml").write_text(content)
    assert cause in (said := refusal("--tokens", file))
    assert SECRET not in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('write = "put"', "needs `read`"),
        ('read = "get"\nwrite = "put"\nwirte = "set"', "wirte"),
        ('read = "get"\nwrite = "put"\nread_only = ["put"]', "two roles"),
    ],
)
def test_a_bad_mapping(tmp_path, content, cause):
    (file := tmp_path / "mapping.toml").write_text(content)
    assert cause in refusal("--agent", "ana", "--mapping", file)
