"""What both boards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

# A variable, so that the same file can be provisioned or imported by hand.
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
SERVICE_URL = "${service:raw}"
FLEET_UID, MISSION_UID = "spiralwatch-fleet", "spiralwatch-mission"

Words = Mapping[object, tuple[str, str]]
"""The text and the colour that stand for each value."""

STATUS: Words = {0: ("healthy", "green"), 1: ("warning", "orange"), 2: ("critical", "red")}
_SEVERITY: Words = {word: (word, colour) for word, colour in STATUS.values()}


def board(title: str, uid: str) -> dashboard.Dashboard:
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["spiralwatch"])
        .time("now-6h", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
        .with_variable(variable("service", "spiralwatch_info", "url").hide(model.VariableHide.HIDE_VARIABLE))
    )


def variable(name: str, metric: str, label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .datasource(SOURCE)
        .query(f"label_values({metric}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_CASE_INSENSITIVE_ASC)
    )


def link(title: str, url: str) -> dashboard.DashboardLink:
    return dashboard.DashboardLink(title).type(model.DashboardLinkType.LINK).url(url)


def setting(name: str, value: object) -> model.DynamicConfigValue:
    return model.DynamicConfigValue(id_val=name, value=value)


def fixed_colour(colour: str) -> model.DynamicConfigValue:
    return setting("color", {"mode": "fixed", "fixedColor": colour})


def cell_link(title: str, url: str) -> model.DynamicConfigValue:
    return setting("links", [{"title": title, "url": url}])


def coloured_words(words: Words) -> list[model.DynamicConfigValue]:
    return [
        setting("mappings", _mappings(words)),
        setting("custom.cellOptions", {"type": "color-background"}),
    ]


MISSION_CELL = [
    cell_link(
        "Open the mission's board",
        f"/d/{MISSION_UID}?var-mission=${{__value.raw:percentencode}}"
        "&var-datasource=${datasource}&${__url_time_range}",
    )
]


def _mappings(words: Words) -> list[model.ValueMapping]:
    results = {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in words.items()}
    return [model.ValueMap(results)]


def _queries(expressions: Sequence[str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).datasource(SOURCE).expr(expression)
        for letter, expression in zip(ascii_uppercase, expressions, strict=False)
    ]


def figure(
    title: str,
    description: str,
    expression: str,
    *,
    unit: str = "short",
    words: Words | None = None,
    alarm: tuple[float, str] | None = None,
) -> stat.Panel:
    """The value now. It is grey, never green, when there is none; `alarm` colours it from a value up."""
    steps = [model.Threshold(None, "#555555"), *([model.Threshold(*alarm)] if alarm else [])]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(_queries([expression])[0].instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .unit(unit)
        .no_value("–")
        .mappings(_mappings(words) if words else [])
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .color_mode(styles.BigValueColorMode.BACKGROUND)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .span(4)
        .height(4)
    )


def graph(title: str, description: str, lines: Mapping[str, str], *, unit: str = "short") -> timeseries.Panel:
    """`lines` maps each legend to its query."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .unit(unit)
        .min(0)
        .line_width(2)
        .line_interpolation(styles.LineInterpolation.STEP_AFTER)
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(styles.LegendDisplayMode.LIST)
            .placement(styles.LegendPlacement.BOTTOM)
            .calcs(["lastNotNull"])
        )
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .span(8)
        .height(8)
    )
    for legend, query in zip(lines, _queries(list(lines.values())), strict=True):
        panel.with_target(query.range().legend_format(legend))
    return panel


def listing(
    title: str,
    description: str,
    expressions: Sequence[str],
    columns: Mapping[str, str],
    sort_descending: Mapping[str, bool],
) -> table.Panel:
    """Joins the queries' rows on their labels. `columns` maps the fields to show to their headings."""
    panel = table.Panel().title(title).description(description).datasource(SOURCE)
    for query in _queries(expressions):
        panel.with_target(query.instant().format(PromQueryFormat.TABLE))
    steps: dict[str, dict[str, Any]] = {
        "merge": {},
        "filterFieldsByName": {"include": {"names": list(columns)}},
        "organize": {"indexByName": {name: i for i, name in enumerate(columns)}, "renameByName": columns},
    }
    for name, options in steps.items():
        panel.with_transformation(model.DataTransformerConfig(id_val=name, options=options))
    return panel.sort_by(
        [
            common.TableSortByFieldState().display_name(name).desc(desc)
            for name, desc in sort_descending.items()
        ]
    )


def firing_alerts(selector: str = "") -> table.Panel:
    return (
        listing(
            "Firing alerts",
            "As the service decided them, silenced missions included. An alert's name opens the runbook.",
            [f"max by (severity, alert, mission) (spiralwatch_alert_firing{selector})"],
            {"severity": "Severity", "alert": "Alert", "mission": "Mission"},
            {"Severity": False, "Mission": False},
        )
        .no_value("None reported")
        .override_by_name("Severity", [*coloured_words(_SEVERITY), setting("custom.width", 90)])
        .override_by_name("Alert", [cell_link("What to do", f"{SERVICE_URL}/runbook#${{__value.raw}}")])
        .override_by_name("Mission", MISSION_CELL)
    )
