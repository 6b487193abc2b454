import json
import shutil
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

import whoosh_trigram as wt
from misleading import MODEL, RECORDS
from support import SAMPLES, assert_refused, run, write_records
from trigram_app.page import app

MARKUP = '"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}'
ODD = {
    "id": f"a/../b?&#{MARKUP}",
    "title": MARKUP,
    "text": f"zebra {MARKUP} \ud800 {'w' * 200}",
    "category": MARKUP,
}
ARABIC = {"id": "ar", "text": "أريد تجديد جواز السفر في السفارة غدا."}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, rules):
    root = tmp_path_factory.mktemp("page")
    records = write_records(root / "r.jsonl", ODD, ARABIC, *RECORDS)
    wt.index_sources(root / "ix", [SAMPLES / "mail", records], rules=rules, model=MODEL)
    wt.reclassify(wt.open_dir(root / "ix"))
    return root / "ix"


@pytest.fixture(scope="module")
def address(folder):
    command = [sys.executable, "-m", "trigram_app", "serve", "--index", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture
def client(folder):
    return app.create_app(folder).test_client()


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, address):
    page, outside = browser.new_page(), []
    page.on(
        "request", lambda request: request.url.startswith(address) or outside.append(request.url)
    )
    page.goto(address)
    yield page
    page.close()
    assert not outside


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_search_filter_and_read_by_keyboard(page):
    expect(page.get_by_role("searchbox")).to_be_focused()
    search(page, "passeports OR pasaportes")
    french = page.locator("#language a", has_text="fr")
    count = int(french.locator("span").inner_text())
    french.press("Enter")
    expect(page.locator("article .language")).to_have_text(["fr"] * count)
    assert "language=fr" in page.url
    expect(page.locator("mark").first).to_contain_text("passeport")
    page.locator("article a").first.press("Enter")
    expect(page.locator(".text mark").first).to_contain_text("passeport")
    page.get_by_text("Back to the results").press("Enter")
    page.get_by_label("Remove the filter fr").press("Enter")
    expect(page.locator("#language a")).to_have_count(2)


def test_paging_and_origins(page, address):
    page.goto(f"{address}?language=sw")
    expect(page.locator("article .tags").first).to_contain_text("music neighbours")
    expect(page.locator("article .tags").nth(1)).to_contain_text("travel model")
    page.get_by_text("Next").click()
    expect(page.locator(".pages")).to_contain_text("Page 2 of 6")
    expect(page.locator("article h2").first).to_have_text("r.jsonl#13")


def test_text_stays_text_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    search(page, "zebra")
    for _ in range(2):
        expect(page.locator("main")).to_contain_text(f"zebra {MARKUP}")
        assert page.locator("img, script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator("main a").first.click()
    search(page, MARKUP)
    assert page.locator("img, script").count() == 0
    expect(page.get_by_role("searchbox")).to_have_value(MARKUP)


def test_right_to_left(page):
    search(page, "سفارة")
    expect(page.locator("article p[lang=ar]").first).to_have_css("direction", "rtl")


def test_json_is_what_the_command_gives(client, folder):
    expected = run(
        "search", "visa", "--index", folder, "--language=fr", "--limit=2", "--offset=1", "--json"
    )
    assert client.get("/api/search?q=visa&language=fr&limit=2&offset=1").json == expected.json()[0]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/search?q=a~9", 400, "at most 3 edits"),
        ("/api/search?limit=99999", 400, "limit must be"),
        ("/?page=x", 400, "Page must be"),
        ("/?language=qq", 400, "language code"),
        ("/document?id=/etc/passwd", 404, "no such document"),
        ("/static/../app.py", 404, "not found"),
    ],
)
def test_a_bad_request_gets_a_message(client, path, status, cause):
    response = client.get(path)
    assert (response.status_code, cause in response.text) == (status, True)


@pytest.mark.parametrize("text", ['"* *"', "[a TO z]", "body:*", "*e* OR *a*"])
def test_a_costly_query_gets_a_message(client, text):
    assert client.get("/api/search", query_string={"q": text}).json["total"]
    with mock.patch.object(app, "SECONDS_PER_QUERY", 1e-4):
        assert "too costly" in client.get("/api/search", query_string={"q": text}).json["error"]


def test_only_its_own_names(client, address):
    assert address.startswith("http://127.0.0.1:")
    for host, status in ("LOCALHOST:80", 200), ("[::1]", 200), ("localhost.example.org", 400):
        assert client.get("/", headers={"Host": host}).status_code == status


def test_an_index_that_is_missing_or_made_anew(tmp_path):
    assert_refused(run("serve", "--index", tmp_path), "holds no index")
    wt.index_sources(tmp_path / "ix", SAMPLES / "mail" / "fr-01.txt")
    client = app.create_app(tmp_path / "ix").test_client()
    assert client.get("/api/search").json["total"] == 1
    shutil.rmtree(tmp_path / "ix")
    assert client.get("/api/search").status_code == 503
    wt.index_sources(tmp_path / "ix", SAMPLES / "mail")
    assert client.get("/api/search").json["total"] == 51


def test_eight_clients_while_commits_land(address, folder, tmp_path):
    done, direct = threading.Event(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def total():
        with direct.open(f"{address}api/search?q=giraffes") as response:
            return json.load(response)["total"]

    def keep_asking():
        totals = [total()]
        while not done.is_set():
            totals.append(total())
        return [*totals, total()]

    with ThreadPoolExecutor(8) as clients:
        asking = [clients.submit(keep_asking) for _ in range(8)]
        try:
            for number in range(1, 9):
                records = [{"id": f"g{n}", "text": "The tall giraffes"} for n in range(number)]
                wt.index_sources(folder, write_records(tmp_path / "new.jsonl", *records))
                wt.reclassify(wt.open_dir(folder), undo=bool(number % 2))
        finally:
            done.set()
    for totals in (one.result() for one in asking):
        assert totals == sorted(totals) and totals[-1] == 8
