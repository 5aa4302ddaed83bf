import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.browser import chromium
from support.server import ADMIN, TRACE, serve

import evalnb
from evalnb.server.app import create_app
from evalnb.server.config import Config

FORM = ("-H", "Content-Type: application/x-www-form-urlencoded")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("ws"))
    ws.create_dataset("qa", [{"q": 1, "metadata.outputs": "x"}]).append([{"q": 2}])
    with serve(ws.path) as server:
        yield server


@pytest.mark.slow
def test_no_route_answers_without_its_own_key(ws, server):
    paths = create_app(ws, Config()).openapi()["paths"] | {"/openapi.json": {"get": {}}, "/docs": {"get": {}}}
    routes = [(method.upper(), re.sub("{.*?}", "qa", path)) for path, methods in paths.items() for method in methods]
    assert len(routes) > 25
    for method, path in routes:
        if path not in ("/health", "/login"):
            is_hook = path.startswith(("/api/traces/", "/v1/traces"))
            statuses = {
                server.curl(path, None, "-X", method, key=key)[0]
                for key in (None, "wrong", ADMIN if is_hook else TRACE)
            }
            assert statuses == {401 if is_hook else 403}, (method, path)
    assert [server.curl(path, key=None)[0] for path in ("/health", "/login")] == [200, 200]


def test_a_session_is_a_guarded_cookie_that_other_sites_cannot_post_with(server, tmp_path):
    def ask(path, body=None, *options):
        return server.curl(path, body, "-b", tmp_path / "jar", "-c", tmp_path / "jar", *options, key=None)

    assert ask("/login", b"key=wrong", *FORM)[0] == 403
    status, headers = ask("/login", f"key={ADMIN}&next=//elsewhere.example".encode(), *FORM, "-i")
    assert (status, "location: /\r" in headers, "HttpOnly" in headers, "SameSite=lax" in headers) == (
        303,
        True,
        True,
        True,
    )
    post = ("/admin/eval/assignment", {"action": "resume"}, "-H")
    sites = (f"Origin: {server.url}", "Origin: http://127.0.0.1:1", "Origin: null", "Sec-Fetch-Site: same-site")
    assert [ask(*post, header)[0] for header in sites] == [200, 403, 403, 403]
    assert ask("/api/traces/webhook", {"input": "x"})[0] == 401
    ask("/logout", b"")
    assert ask("/")[0] == 403


@pytest.mark.slow
def test_a_shared_link_leads_through_the_login_to_a_page_with_a_version_selector(server):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{server.url}/experiments/datasets/qa")
        page.get_by_label("Admin key").fill(ADMIN)
        page.get_by_role("button").click()
        page.get_by_role("heading", name="qa v2").wait_for()
        page.get_by_label("Version").select_option("v1")
        page.get_by_role("heading", name="qa v1").wait_for()
        assert page.url.endswith("/experiments/datasets/qa/v/v1")


@pytest.mark.slow
@pytest.mark.parametrize(("key", "choice"), [(ADMIN, "--exclude-path-regex"), (TRACE, "--include-path-regex")])
def test_requests_made_from_the_schema_get_replies_that_fit_it(server, tmp_path, key, choice):
    assert server.curl("/openapi.json", None, "-o", tmp_path / "openapi.json")[0] == 200
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "qa"\n"path.dataset" = "qa"\n')
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        "openapi.json",
        "--url",
        server.url,
        "-H",
        f"X-API-Key: {key}",
    ]
    command += [
        choice,
        "^/api/traces/|^/v1/traces" + "|^/log" * (key == ADMIN),
        "--exclude-method",
        "DELETE",
        "--seed",
        "1",
        "--max-examples",
        "12",
        "--phases",
        "fuzzing",
    ]
    command += [
        "--checks",
        "not_a_server_error,status_code_conformance,response_schema_conformance",
        "--generation-database",
        "none",
        "--no-shrink",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]
