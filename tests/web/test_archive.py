"""Relatives, originals, exports and completion, on a small archive of mail."""

import json
import shutil
import threading

import lxml.html
import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

import whoosh_trigram as wt
from mail_archive import OFFER, index_archive
from trigram_app.web.app import create_app


@pytest.fixture
def root(tmp_path):
    return index_archive(tmp_path)


def test_only_a_documents_own_unchanged_bytes_are_served(root):
    client, files = create_app(root / "ix", originals=True).test_client(), root / "files"

    def get(name, client=client):
        return client.get("/original", query_string={"id": f"{files}/{name}"})

    for name in "box.mbox#1#offer.html", "all.zip#copy.html":
        assert get(name).data == OFFER
    assert get(name).headers["Content-Disposition"].startswith("attachment")
    assert get(name).mimetype == "application/octet-stream"
    assert b"See the quote" in get("box.mbox#1").data and b"rent" not in get("box.mbox#1").data
    assert get(name, create_app(root / "ix").test_client()).status_code == 403
    wt.remove(root / "ix", [f"{files}/box.mbox#1#offer.html"])
    with open(files / "all.zip", "ab") as changed:
        changed.write(b"more")
    for refused in "box.mbox", "rows.csv#1", "box.mbox#1#offer.html", "box.mbox#1", name:
        assert get(refused).status_code == 400, refused


def test_completions_have_hits_under_the_filters(root):
    with wt.open_dir(root / "ix").searcher() as searcher:
        assert wt.complete(searcher, "δρό") == ["δρόμος"]
        assert wt.complete(searcher, "图书") == ["图书馆"]
        assert wt.complete(searcher, "from:s51") == ["from:s51@example.org"]
        assert wt.complete(searcher, "abo") == wt.complete(searcher, "oak-re") == []
        assert wt.complete(searcher, "cha") == ["chairs"]
        assert wt.complete(searcher, "cha", filters={"type": ["eml"]}) == []


@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser(root, width):
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    server = make_server("127.0.0.1", 0, create_app(root / "ix", originals=True), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.set_default_timeout(10_000)
        page.goto(f"http://127.0.0.1:{server.port}/?type=eml")
        expect(page.locator("article h2").first).to_have_text("Letter 51")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".chart li").last.bounding_box()["x"] < width
        if width < 600:
            page.get_by_text("Filters", exact=True).click()
        page.get_by_label("Find another").fill("number1")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.locator(".facts a").click()
        with page.expect_download() as exported:
            page.get_by_text("Export with text").click()
        assert json.loads(exported.value.path().read_text())["text"].strip() == "See the quote."
        page.get_by_text("Letter 1").click()
        expect(page.locator("#thread a")).to_have_text("Letter 2")
        page.locator("#attachments a").click()
        expect(page.locator("#message a")).to_have_text("Letter 1")
        expect(page.locator("#copies a")).to_contain_text("copy.html")
        with page.expect_download() as downloaded:
            page.get_by_text("Download the original").click()
        assert downloaded.value.path().read_bytes() == OFFER
    server.shutdown()


def test_a_mistyped_date_keeps_the_filters_and_the_order(root):
    answer = create_app(root / "ix").test_client().get("/?q=date:2024-13&type=eml&sort=oldest")
    assert b'name="type" value="eml"' in answer.data and b'value="oldest"' in answer.data


def test_a_refused_correction_is_sent_again_and_then_listed(root, monkeypatch):
    monkeypatch.setattr("trigram_app.options.LOCK_WAIT", 0)
    app, name = create_app(root / "ix", edit=True), f"{root}/files/box.mbox#2"
    client = app.test_client()
    [form, *_] = parsed(client.get("/document", query_string={"id": name})).xpath("//form[@method]")
    address = form.action.replace("back=document", "back=hit-3")
    writer = wt.open_dir(root / "ix").writer()
    refused = client.post(address, data=dict(form.form_values(), category="rent"))
    writer.cancel()
    [again] = parsed(refused).xpath("//form[@method]")
    assert refused.status_code == 409
    assert client.post(address, data=dict(again.form_values())).location.endswith("#hit-3")
    [listed] = parsed(client.get("/corrected")).xpath("//main//li")
    assert listed.text_content() == "Letter 2: rent"


def test_replies_with_only_in_reply_to_are_one_thread(tmp_path):
    headers = {
        1: "",
        2: "In-Reply-To: <1@x>\n",
        3: "In-Reply-To: <2@x>\n",
        4: "In-Reply-To: <3@x>\n",
        5: "References: <3@x> <4@x>\n",
        6: "In-Reply-To: <absent@x>\n",
        7: "In-Reply-To: <absent@x>\n",
    }
    for n, header in headers.items():
        (tmp_path / f"{n}.eml").write_text(f"Subject: {n}\nMessage-ID: <{n}@x>\n{header}\nNo. {n}")
    wt.index_sources(tmp_path / "ix", sorted(tmp_path.glob("*.eml")))
    client = create_app(tmp_path / "ix").test_client()
    for thread in "12345", "67":
        for n in thread:
            tree = parsed(client.get("/document", query_string={"id": f"{tmp_path}/{n}.eml"}))
            assert tree.xpath("//*[@id='thread']//bdi/text()") == list(thread.replace(n, ""))


def parsed(answer):
    return lxml.html.fromstring(answer.text)
