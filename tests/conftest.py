import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from support.endpoints import serving

import evalnb

settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.explicit, Phase.generate],  # shrinking against a real database takes minutes
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    return evalnb.Workspace(tmp_path_factory.mktemp("empty")).path


@pytest.fixture
def ws(tmp_path, empty_workspace):
    """A copy, since making the tables takes longer than most tests do."""
    return evalnb.Workspace(shutil.copytree(empty_workspace, tmp_path / "workspace"))


@pytest.fixture(scope="session")
def data():
    """The folder of public datasets, which is not part of the project."""
    folder = Path(os.environ.get("EVALNB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the public test data is absent; set EVALNB_TEST_DATA to its folder")
    return folder


@pytest.fixture
def write(tmp_path):
    def write(content, name="qa.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def numbers(ws):
    """Makes a dataset whose row n has the input n and expects 2n."""

    def numbers(count=10, name="numbers"):
        rows = [{"id": f"n{n}", "n": n, "expected_output": 2 * n, "metadata.parity": n % 2} for n in range(count)]
        return ws.create_dataset(name, rows)

    return numbers


@pytest.fixture
def endpoint():
    with serving() as server:
        yield server
