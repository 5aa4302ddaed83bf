"""`evalnb lab`, with a real server."""

import re
import subprocess
import sys

import httpx2
import pytest
from support.processes import free_port, listens, wait_until


@pytest.mark.slow
def test_the_printed_address_opens_the_starter_notebook_from_a_folder_with_spaces(tmp_path):
    (folder := tmp_path / "my evals").mkdir()
    port, log = free_port(), tmp_path / "lab.log"
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "evalnb", "lab", "-w", "my workspace", "--", *options]
    (folder / "my workspace").mkdir()
    with log.open("w") as file, subprocess.Popen(command, cwd=folder, stderr=file) as lab:
        try:
            printed = wait_until(lambda: re.search(r"(http://127\S+?)(/\S*)(\?token=\w+)\s", log.read_text()), 180)
            server, path, token = printed.groups()
            wait_until(lambda: listens(port))
            assert path == "/lab/tree/evalnb.ipynb"
            assert httpx2.get(server + path + token, timeout=60).status_code == 200
            assert "ws.panel(" in httpx2.get(f"{server}/api/contents/evalnb.ipynb{token}", timeout=60).text
        finally:
            lab.terminate()
    assert lab.returncode == 0
