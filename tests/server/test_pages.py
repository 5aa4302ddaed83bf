"""The shared pages, as a colleague's browser shows them."""

import pytest
from playwright.sync_api import expect
from support.browser import chromium
from support.server import ADMIN, serve

import evalnb

LONG = "word " * 200 + "the very end"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("pages") / "workspace")
    dataset = ws.create_dataset("qa", [{"id": "a", "q": LONG, "amount": 1234567.891, "expected_output": "x"}])
    dataset.append([{"id": "b", "q": "second version", "amount": 1, "expected_output": "y"}])
    for candidate in (lambda q: "x", lambda q: q + "!"):
        ws.run(dataset, candidate, evaluators=[evalnb.evaluators.exact_match()], progress=False)
    with serve(ws.path) as server, chromium() as browser:
        yield server, browser


@pytest.fixture
def visit(site):
    server, browser = site
    page = browser.new_page()
    page.goto(f"{server.url}/login")
    page.get_by_label("Admin key").fill(ADMIN)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(f"{server.url}/")
    yield lambda path: (page.goto(server.url + path), page)[1]
    page.close()


@pytest.mark.slow
def test_a_cell_shows_the_number_that_is_stored(visit):
    expect(visit("/experiments/datasets/qa").get_by_role("cell", name="1234567.891")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "end"),
    [
        ("/experiments/datasets/qa", "the very end"),
        ("/datasets/experiments/report/exp-0002", "the very end!"),
        ("/datasets/experiments/compare?ids=exp-0001,exp-0002", "the very end!"),
    ],
)
def test_a_long_cell_opens_in_full(visit, path, end):
    cell = visit(path).locator(".enb-opening").filter(has_text=end).first
    expect(cell.locator("> div")).to_be_hidden()
    cell.locator("summary").click()
    expect(cell.locator("> div")).to_be_visible()


@pytest.mark.slow
def test_after_back_the_version_menu_agrees_with_the_rows(visit):
    page = visit("/experiments/datasets/qa")
    page.get_by_label("Version").select_option(label="v1")
    expect(page.get_by_role("heading")).to_have_text("qa v1")
    page.go_back()
    expect(page.get_by_role("cell", name="second version")).to_be_visible()
    expect(page.locator("option:checked")).to_have_text("v2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "told"),
    [
        ("/experiments/datasets/qb", "No dataset 'qb'"),
        ("/nowhere", "Not Found"),
        ("/datasets/experiments/compare", "ids"),
    ],
)
def test_a_wrong_link_gives_a_page_with_a_way_back(visit, path, told):
    page = visit(path)
    expect(page.locator(".enb-error")).to_contain_text(told)
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("heading", name="Datasets")).to_be_visible()


def test_a_program_still_gets_json(site):
    assert site[0].curl("/nowhere") == (404, {"error": "Not Found"})


@pytest.mark.slow
def test_log_out_ends_the_session(visit):
    page = visit("/datasets/experiments/report/exp-0001")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")
    expect(visit("/").get_by_label("Admin key")).to_be_visible()
