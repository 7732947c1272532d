from pathlib import Path

from dashboards import BOARDS

for board in BOARDS:
    (Path(__file__).parent / "json" / f"{board.name}.json").write_text(board.to_json())
