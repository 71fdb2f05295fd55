"""The package runs when installed outside the checkout. Its dependencies are this environment's."""

import json
import os
import shutil
import sys

import pytest

from tests.services.programs import ROOT, program, run
from tests.support import Server, post

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def wheel(folder):
    """Built from only what .dockerignore lets through, as the image's is."""
    context = folder / "context"
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source, copy = ROOT / line[1:], context / line[1:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, copy)
    # Through a source distribution, which is what `build` does by default.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist", context)
    return next((folder / "dist").glob("*.whl"))


def git_url(_):
    """What is committed, so that a file which was never added is missed."""
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    program("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_package_reads_a_post_and_serves_its_pages(source, tmp_path, monkeypatch):
    target = tmp_path / "installed"
    run(
        sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", target, source(tmp_path)
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(target))  # ahead of the checkout's editable install
    imported = run(sys.executable, "-c", "import spiralwatch; print(*spiralwatch.__path__)")
    assert imported.strip() == os.fspath(target / "spiralwatch")

    revision = post(None, text="Correction: I misread the log. The job ran twice, not three times.")
    (tmp_path / "events.jsonl").write_text(json.dumps(revision))
    (mission,) = json.loads(run(target / "bin/spiralwatch", "analyze", "events.jsonl", "--json"))["missions"]
    assert mission["corrections"]["share"] == 1

    with Server(database=f"sqlite:///{tmp_path}/spiralwatch.db") as service:
        service.send([revision])
        assert "I misread the log" in service.http.get("/missions/m").raise_for_status().text
        assert 'id="correctionspiral"' in service.http.get("/runbook").raise_for_status().text
