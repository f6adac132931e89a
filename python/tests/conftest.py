import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, beside a copy of the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def small():
    return {
        "hosts": [{"name": "node", "count": 5, "cpu": 8, "memory": "64GiB", "power": [100, 250]}],
        "vms": [{"name": "web", "cpu": 2, "memory": "4GiB"}],
        "usage": {"generate": {"vms": 24, "duration": "3h", "mean": "70%"}},
        "overcommit": {"cpu": 4},
    }
