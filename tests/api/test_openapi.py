"""The running service against its own description."""

import subprocess
import sys

from tests.support import gate, post, posts, write

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_api_keeps_to_its_description(serve, tmp_path):
    server = serve(token="secret")
    server.send(
        [
            *posts(60, 0.5),
            gate("opened", ts=1),
            post("concession", id="f"),
            *(write(agent, agent, derived_from="f") for agent in "ababa"),
            post("retraction", supersedes="f"),
        ]
    )
    for fixed in (
        "",
        '[parameters]\n"path.mission" = "m"\n"path.alert" = 2\n"query.a" = "m"\n"query.b" = "m"\n',
    ):
        (tmp_path / "schemathesis.toml").write_text(fixed)
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--header", "Authorization: Bearer secret", "--checks", CHECKS, "--phases", "fuzzing"),
            *(
                "--max-examples",
                "12",
                "--seed",
                "1",
                "--generation-database",
                "none",
                "--suppress-health-check",
                "all",
            ),
            *(("--exclude-path-regex", "/delete$") if fixed else ()),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
        assert "passed" in result.stdout
