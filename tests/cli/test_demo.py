import subprocess
import sys

import pytest


@pytest.mark.slow
def test_the_demo_runs_twice_in_the_current_folder(tmp_path):
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-m", "evalnb", "demo"], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        assert "keyword_votes is better on exact_match" in done.stdout
        assert "Warning" not in done.stderr
    assert "keyword_votes is better" in (tmp_path / "evalnb-report.html").read_text()
