"""Writes the boards' JSON, or with --check fails where it is out of date."""

import json
from pathlib import Path

import click
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.boards.fleet import fleet_board
from grafana.boards.mission import mission_board

FOLDER = Path(__file__).parents[1] / "dashboards"


def render(board: Dashboard) -> str:
    model = json.loads(JSONEncoder().encode(board.build()))
    for number, panel in enumerate(model["panels"], 1):
        panel["id"] = number
    for annotation in model["annotations"].get("list", []):
        # Prometheus's own fields, which the SDK does not model.
        annotation |= {"titleFormat": "{{alert}}", "tagKeys": "severity", "step": "15s"}
    return json.dumps(model, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Write nothing.")
@click.option("--folder", type=click.Path(path_type=Path), default=FOLDER)
def main(check: bool, folder: Path) -> None:
    for name, board in {"fleet": fleet_board(), "mission": mission_board()}.items():
        path, text = folder / f"{name}.json", render(board)
        if not check:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            raise click.ClickException(f"{path} is out of date: run `make boards`")


if __name__ == "__main__":
    main()
