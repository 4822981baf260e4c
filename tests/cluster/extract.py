"""Write the files that docs/cluster.md shows into a folder: ``extract.py FOLDER``."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "cluster.md"

for name, content in re.findall(
    r'^```\w+ title="(.+?)"\n(.*?)^```$', PAGE.read_text(), re.M | re.S
):
    path = Path(sys.argv[1], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
Path(sys.argv[1], "pytest.ini").touch()
