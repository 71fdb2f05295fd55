"""`spiralwatch connect`"""

import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import click

from spiralwatch.cli._common import config_option, settings_from, url_option
from spiralwatch.text import printable


@click.group("connect")
def command() -> None:
    """Make a tool that runs agents report to the service."""


@command.command("claude-code")
@click.argument("project", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@url_option
@click.option("--mission", help="One mission for all the project's sessions.  [default: one for each]")
@click.option(
    "--shared",
    is_flag=True,
    help="Change settings.json, which is usually committed, and not settings.local.json.",
)
@click.option("--remove", is_flag=True, help="Take the hooks out again.")
@config_option
def claude_code(
    project: Path, url: str | None, mission: str | None, shared: bool, remove: bool, config: Path | None
) -> None:
    """Add hooks to the Claude Code settings of PROJECT (default: this folder)."""
    from spiralwatch.ingest.claude_code.settings_file import TOKEN_VARIABLE, hook_url

    path, other = project / ".claude/settings.local.json", project / ".claude/settings.json"
    if shared:
        path, other = other, path
    if remove:
        changed = [str(each) for each in (path, other) if _set_hooks(each, None)]
        click.echo(
            f"Took the hooks out of {' and '.join(changed)}."
            if changed
            else "There were no hooks to take out."
        )
        return
    service = _checked_url(settings_from(config, url=url).url)
    is_changed = _set_hooks(path, hook_url(service, mission))
    click.echo(f"{'Added the hooks to' if is_changed else 'The hooks are already in'} {path}.")
    click.echo(f"Start Claude Code anew, and its team appears at {service}")
    click.echo(f"If the service has a token, start Claude Code with {TOKEN_VARIABLE} set.")


def _checked_url(url: str) -> str:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not (set("@?#") & set(url)):
            return url
    raise click.UsageError("the service's address must be like http://HOST:PORT, with no password or query")


def _set_hooks(path: Path, url: str | None) -> bool:
    """Returns whether the file changed."""
    from spiralwatch.ingest.claude_code.settings_file import with_hooks

    try:
        before = path.read_bytes().decode() if path.exists() else ""
        after = with_hooks(before, url)
        if after == before:
            return False
        if after.strip() == "{}" and not path.is_symlink():
            path.unlink()
            with contextlib.suppress(OSError):
                path.parent.rmdir()
        else:
            _replace(path.resolve(), after.encode())
    except (OSError, ValueError) as error:
        raise click.ClickException(printable(f"{path} was left as it is: {error}")) from None
    return True


def _replace(path: Path, content: bytes) -> None:
    """Claude Code may be reading the file, so it is never half written."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch()
    if path.exists():
        shutil.copymode(path, draft)
    draft.write_bytes(content)
    draft.replace(path)
