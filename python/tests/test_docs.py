import re
from pathlib import Path

import pytest

BLOCK = re.compile(r"^```python(?: \w+ (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::tonnage.TonnageWarning")
@pytest.mark.parametrize("page", ["python.md", "gymnasium.md"])
def test_the_blocks_of_a_page_run_in_order(page):
    """A block marked like "python policy mine.py" is saved for the later ones."""
    blocks = BLOCK.findall((Path(__file__).parents[2] / "docs" / "researcher" / page).read_text())
    assert blocks
    names = {}
    for file, code in blocks:
        if file:
            Path(file).write_text(code)
        else:
            exec(compile(code, page, "exec"), names)
