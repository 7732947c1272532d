import json
import re
from pathlib import Path

import yaml

from dashboards import BOARDS

FOLDER = Path(__file__).parents[2] / "dashboards"


def test_the_committed_json_is_what_the_code_gives():
    committed = {file.stem: file.read_text() for file in (FOLDER / "json").iterdir()}
    assert committed == {board.name: board.to_json() for board in BOARDS}, "run `python -m dashboards`"


def test_links_and_the_data_source_lead_somewhere_and_no_panel_covers_another():
    (source,) = yaml.safe_load((FOLDER / "provisioning/datasources/spiderops.yaml").read_text())["datasources"]
    assert "database" in source["jsonData"]
    boards = {board["uid"]: board for board in (json.loads(each.to_json()) for each in BOARDS)}
    for board in boards.values():
        for uid, variable in re.findall(r"/d/([\w-]+)\?var-(\w+)=", json.dumps(board)):
            assert variable in [each["name"] for each in boards[uid]["templating"]["list"]]
        cells = []
        for panel in board["panels"]:
            assert panel["datasource"] == {"type": source["type"], "uid": source["uid"]}
            x, y, width, height = map(panel["gridPos"].get, "xywh")
            assert x + width <= 24
            cells += [(x + across, y + down) for across in range(width) for down in range(height)]
        assert len(cells) == len(set(cells))
        assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
