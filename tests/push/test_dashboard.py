"""What Grafana needs of the dashboard's JSON. Its queries are run in test_queries.py."""

import json
import re

from .support.servers import REPOSITORY

TEXT = (REPOSITORY / "etc/grafana/nodelag.json").read_text()
DASHBOARD = json.loads(TEXT)
BUILT_IN_VARIABLES = {"__rate_interval", "__range", "__url_time_range", "__value"}


def test_panels_fill_the_grid_without_overlapping():
    places = [panel["gridPos"] for panel in DASHBOARD["panels"]]
    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]
    assert sorted(cells) == [(y, x) for y in range(max(cells)[0] + 1) for x in range(24)]


def test_ids_are_unique():
    panels = DASHBOARD["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    for targets in (panel["targets"] for panel in panels if panel["type"] != "row"):
        assert len({target["refId"] for target in targets}) == len(targets) > 0


def test_the_variables_used_are_those_defined():
    defined = {variable["name"] for variable in DASHBOARD["templating"]["list"]}
    assert set(re.findall(r"\$\{?(\w+)", TEXT)) - BUILT_IN_VARIABLES == defined
    assert defined == {"datasource", "node", "job"}


def test_everything_asks_the_chosen_data_source():
    askers = [part for part in DASHBOARD["panels"] + DASHBOARD["templating"]["list"]
              if part["type"] not in ("row", "datasource")]
    assert {part["datasource"]["uid"] for part in askers} == {"${datasource}"}
