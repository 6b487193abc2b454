import json
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from urllib.parse import parse_qs, urlencode

import lxml.html
import pytest
from playwright.sync_api import expect, sync_playwright

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL, RECORDS
from support import SAMPLES, assert_refused, run, write_records
from trigram_app import options
from trigram_app.web import addresses, app
from trigram_app.web import annotations as passages
from whoosh_trigram import settings

MARKUP = '"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}'
ODD = {
    "id": f"a/../b?&#{MARKUP}",
    "title": MARKUP,
    "text": f"zebra {MARKUP} \ud800 {'w' * 200}",
    "category": MARKUP,
}
ARABIC = {"id": "ar", "text": "أريد تجديد جواز السفر في السفارة غدا."}

LONG_NAME = "What the applicant said when we asked why the form came late " * 3
FILES = {
    "long.txt": "Nothing to see here.\n" * 900 + "An okapi.\n" + "More of it.\n" * 900 + "Okapis.",
    "longer.txt": "So it goes on.\n" * 9000
    + "A quagga.\n"
    + "And on it goes.\n" * 9000
    + "Quaggas.",
    "code.md": "# Setup\n\n```\nif wombat:\n    dig()\n```\n",
    "hebrew.txt": "Debian GNU/Linux היא מערכת הפעלה חופשית לכל מחשב\napt install narwhal;\n",
    "wide.csv": f"text,{LONG_NAME}\nThe lemur was late.,It was lost in the post\n",
}


def write_mail(folder):
    senders = "Ana Ruiz <ana@example.org>", "ana@example.org", '"Li, Bo" <bo@mail.example.org>'
    texts = "An urgent visa for the tourist", "The orchestra wants a refund", "Urgent: a symphony"
    for n in range(24):
        path = folder / ("inbox", "inbox/old mail", "sent/inbox")[n % 5 % 3] / f"{n}.eml"
        path.parent.mkdir(parents=True, exist_ok=True)
        date = f"{n % 7 + 1} {('Jan', 'Mar')[n % 4 // 2]} {2022 + n % 2} 23:30:00 -0500"
        path.write_text(
            f"From: {senders[n % 3]}\nTo: {senders[n % 2]}, desk@example.com\nDate: {date}\n"
            f"Subject: Letter {n}\n\n{texts[n // 8]}\n"
        )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, rules):
    root = tmp_path_factory.mktemp("page")
    records = write_records(root / "r.jsonl", ODD, ARABIC, *RECORDS)
    write_mail(root / "files")
    for name, text in FILES.items():
        (root / "files" / name).write_text(text, encoding="utf-8")
    sources = [SAMPLES / "mail", records, root / "files"]
    wt.index_sources(root / "ix", sources, rules=rules, model=MODEL)
    wt.index_sources(root / "ix", root / "files" / "wide.csv", keep_columns=[LONG_NAME.strip()])
    wt.reclassify(wt.open_dir(root / "ix"))
    return root / "ix"


def serve(folder, *options):
    command = [sys.executable, "-m", "trigram_app", "serve", "--index", folder, "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture(scope="module")
def address(folder):
    yield from serve(folder, "--edit")


@pytest.fixture(scope="module")
def cross_address(cross_index):
    yield from serve(cross_index)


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
    page.set_default_timeout(10_000)
    page.on(
        "request", lambda request: request.url.startswith(address) or outside.append(request.url)
    )
    page.goto(address)
    yield page
    page.close()
    assert not outside


def search(page, text):
    page.get_by_label("Query").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_search_filter_and_read_by_keyboard(page):
    expect(page.get_by_label("Query")).to_be_focused()
    search(page, "passeports OR pasaportes")
    french = page.locator("#language a", has_text="French")
    count = int(french.locator("span").inner_text())
    french.press("Enter")
    expect(page.locator("article .language")).to_have_text(["French"] * count)
    assert "language=fr" in page.url
    expect(page.locator("mark").first).to_contain_text("passeport")
    page.locator("article a").first.press("Enter")
    expect(page.locator(".text mark").first).to_contain_text("passeport")
    page.get_by_text("Back to the results").press("Enter")
    page.get_by_label("Remove the filter French").press("Enter")
    expect(page.locator("#language a")).to_have_count(2)


def test_paging_and_origins(page, address):
    page.goto(f"{address}?language=sw")
    expect(page.locator("article .tags").first).to_contain_text("music neighbours")
    expect(page.locator("article .tags").nth(1)).to_contain_text("travel model")
    page.get_by_text("Next").click()
    expect(page.locator(".pages a")).to_have_text(["Previous", *"123456", "Next"])
    expect(page.locator(".pages [aria-current]")).to_have_text("2")
    expect(page.locator("article h2").first).to_have_text("r.jsonl#13")


def test_text_stays_text_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    search(page, "zebra")
    for _ in range(2):
        expect(page.locator("main")).to_contain_text(f"zebra {MARKUP}")
        assert page.locator("img, body script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator("article a, .bar a").first.click()
    search(page, MARKUP)
    assert page.locator("img, body script").count() == 0
    expect(page.get_by_label("Query")).to_have_value(MARKUP)


def test_right_to_left(page):
    search(page, "سفارة")
    expect(page.locator("article p[lang=ar]").first).to_have_css("direction", "rtl")


def open_hit(page, text):
    search(page, text)
    page.locator("article a").first.click()


def test_direction_goes_by_language_and_by_line(page):
    search(page, "narwhal")
    expect(page.locator("article p").first).to_have_css("direction", "rtl")
    page.locator("article a").first.click()
    expect(page.locator(".text[dir=rtl]")).to_contain_text("Debian")
    expect(page.locator(".text[dir=ltr] mark")).to_have_text("narwhal")


@pytest.mark.parametrize("script", [True, False])
def test_back_restores_the_query_and_a_document_opens_at_its_match(browser, address, script):
    with browser.new_context(java_script_enabled=script) as context:
        page = context.new_page()
        page.goto(address)
        search(page, "okapi")
        search(page, "visa")
        page.go_back()
        expect(page.get_by_label("Query")).to_have_value("okapi")
        page.locator("article a").first.click()
        expect(page.locator("h1")).to_have_text("long.txt")
        expect(page.locator("#match-1")).to_be_in_viewport()
        (page.get_by_label("Next match") if script else page.locator("#match-1")).click()
        expect(page.locator("#match-2")).to_be_in_viewport()
        expect(page.locator(".matches output")).to_have_text(
            "Match 2 of 2" if script else "2 matches"
        )


def test_words_are_completed(page):
    page.get_by_label("Query").fill("visa orch")
    expect(page.locator("#completions option").first).to_have_attribute("value", "visa orchestra")


def test_code_and_long_column_names_are_readable_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    open_hit(page, "wombat")
    assert "if wombat:\n    dig()" in page.locator(".text").inner_text()
    open_hit(page, "lemur")
    assert page.locator("dd", has_text="lost in the post").bounding_box()["width"] > 150
    search(page, "letter")
    expect(page.locator("#from")).to_be_hidden()
    page.locator("aside label").click()
    expect(page.locator("#from")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def parsed(client, address):
    return lxml.html.fromstring(client.get(address, follow_redirects=True).text)


def number_in(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


def total_of(tree):
    return number_in(tree.find_class("total")[0].text)


def facet_links(tree):
    """Each one's field, address and count."""
    for link in tree.xpath("//a[@href][span[@class='count']][not(../input[@checked])]"):
        field = link.xpath("ancestor::*[@id][1]/@id")[0]
        yield field, link.get("href"), number_in(link.find_class("count")[0].text)


def alone(field, address):
    """Where a facet's values mean either, an address with only the last that was chosen."""
    given = parse_qs(address.partition("?")[2])
    given[field] = given[field][0 if field in ("to", "folder", "date") else -1 :]
    return f"/?{urlencode(given, doseq=True)}"


def test_every_facet_link_gives_its_count(client):
    starts = "", "q=letter", "q=visa+unheardof", "category=urgent", "language=en&sort=newest&page=2"
    first = [link for start in starts for link in facet_links(parsed(client, f"/?{start}"))]
    of_mail = [address for _, address, _ in first if "q=letter" in address]
    second = [link for address in of_mail for link in facet_links(parsed(client, address))]
    assert {field for field, _, _ in second} == set(addresses.facet_names())
    for field, address, count in first + second:
        assert total_of(parsed(client, alone(field, address))) == count, address


def test_kept_columns_and_norwegian_give_their_counts(tmp_path):
    rows = [
        {
            "text": f"et brev {n}",
            "language": ("no", "nb", "da")[n % 3],
            "q": "ab"[n % 2],
            "type": "xy"[n // 9],
        }
        for n in range(18)
    ]
    records = write_records(tmp_path / "r.jsonl", *rows)
    wt.index_sources(tmp_path / "ix", records, keep_columns=["q", "type"])
    client = app.create_app(tmp_path / "ix").test_client()
    links = list(facet_links(parsed(client, "/?q=brev")))
    assert ("column.q", "/?q=brev&column.q=a", 9) in links
    for field, address, count in links + list(facet_links(parsed(client, "/?column.q=a"))):
        assert total_of(parsed(client, alone(field, address))) == count, address


def test_a_second_category_can_narrow_the_first(client):
    links = facet_links(parsed(client, "/?category=urgent&categories=all"))
    address, count = next(link[1:] for link in links if "=music" in link[1])
    tree = parsed(client, address)
    assert tree.xpath("//ul[@class='chosen']//bdi/text()") == ["urgent", "music"]
    assert total_of(tree) == count < total_of(parsed(client, "/?category=music"))


@pytest.mark.parametrize(("sort", "date"), [("newest", "6 Mar 2023"), ("oldest", "1 Jan 2022")])
def test_sorting_by_date(client, sort, date):
    assert parsed(client, f"/?type=eml&to=desk@example.com&sort={sort}").findtext(".//time") == date


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("/?q=okapi&language=fr", "The filters leave no documents"),
        ("/?q=qqqqqqqq", "Nothing matches"),
        ("/?q=visa&page=99", "There is no page 99"),
        ("/?q=visa&language=elvish", "language code"),
        ("/?q=visa&date=soon", "soon"),
        ("/?q=visa&sort=size", "size"),
        ("/document?q=visa&id=gone", "moved or deleted"),
    ],
)
def test_a_dead_end_has_a_way_out(client, address, cause):
    tree = parsed(client, address)
    assert cause in tree.get_element_by_id("main").text_content()
    way_out = tree.xpath("//main/*[@class='notice' or @class='ways']/a/@href")[0]
    assert parsed(client, way_out).findall(".//article")


def test_a_pdf_is_shown_by_pages():
    shown = passages.passages([("one\ftwo owls\fowl", [(8, 12), (13, 16)])], "en", "pdf")
    marked = [
        (one.page, [p[:2] for p in one.stretches[0].rubies[0].pieces if p.match]) for one in shown
    ]
    assert marked == [(1, []), (2, [("owls", 1)]), (3, [("owl", 2)])]


def test_a_language_by_name(client):
    assert client.get("/?language=french").location == "/?language=fr"


def test_a_document_says_why(client):
    address = parsed(client, "/?q=urgent+symphony").find(".//article//a").get("href")
    reasons = " ".join(parsed(client, address).find_class("reasons")[0].text_content().split())
    assert re.search(r"music: the model chose it.*weigh most for it: symphony", reasons)
    assert "urgent: its rule holds, on" in reasons


def test_eight_first_views_load_one_tagger(folder):
    application, tagger = app.create_app(folder), ti.Tagger

    def load_slowly(*arguments, **keywords):
        time.sleep(0.2)
        return tagger(*arguments, **keywords)

    def view(_):
        return application.test_client().get("/document?id=ar").status_code

    with (
        mock.patch.dict(settings._taggers, clear=True),
        mock.patch.object(ti, "Tagger", side_effect=load_slowly) as loaded,
        ThreadPoolExecutor(8) as clients,
    ):
        assert list(clients.map(view, range(8))) == [200] * 8
    assert loaded.call_count == 1


WIDTHS = pytest.mark.parametrize("width", [1200, 360])


@WIDTHS
def test_checkboxes_choose_either_value_and_keep_the_others_counts(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.reload()
    counts = {
        name: number_in(page.locator(f"#type a[title={name}] .count").text_content())
        for name in ("eml", "md")
    }
    for ticked, name in enumerate(counts, 1):
        if width < 500:
            page.get_by_text("Filters", exact=True).click()
        with page.expect_navigation():
            page.get_by_role("checkbox", name=name, exact=True).click()
            if width < 500:
                page.get_by_role("button", name="Apply").click()
        assert number_in(page.locator(".total").inner_text()) == sum([*counts.values()][:ticked])
        assert number_in(page.locator("#type a[title=md] .count").text_content()) == counts["md"]


@WIDTHS
def test_the_confirmation_of_a_later_hit_is_on_the_screen(page, address, width):
    page.set_viewport_size({"width": width, "height": 600})
    page.goto(f"{address}?language=sw&sort=unsure")
    page.locator("#hit-8").get_by_role("button", name="music").click()
    expect(page.locator("#hit-8")).to_be_in_viewport()
    expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)
    with page.expect_navigation():
        page.get_by_role("status").get_by_text("Take back").click()


def test_a_correction_in_one_click(page):
    search(page, "okapi OR wombat")
    page.get_by_text("Least sure").click()
    first = page.locator("article h2").first.inner_text()
    page.locator("article").first.get_by_role("button", name="music").click()
    expect(page.get_by_role("status")).to_contain_text(f"{first} now has music")
    expect(page.locator("article .tags").last).to_contain_text("music corrected")
    page.get_by_role("status").get_by_text("Take back").click()
    expect(page.locator("article h2").first).to_have_text(first)
    page.locator("article a").first.click()
    page.get_by_label("Another category").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".reasons")).to_contain_text(f"{MARKUP}: a correction")
    page.get_by_text("No category", exact=True).click()
    expect(page.locator(".reasons")).to_contain_text("no category fits")
    page.get_by_text("Take back").click()
    expect(page.locator(".reasons")).not_to_contain_text("correction")


@pytest.mark.parametrize("script", [True, False])
def test_a_double_click_corrects_one_document(browser, address, folder, script):
    with browser.new_context(java_script_enabled=script) as context:
        page = context.new_page()
        page.goto(f"{address}?language=sw&sort=unsure")

        def middle_of_first_button():
            box = page.locator("article").first.get_by_role("button", name="music").bounding_box()
            return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        # A new page catches clicks for the length of an animation, and a busy machine can take
        # longer than that to click. So the page's clock stands still between the two halves.
        browser_tools = context.new_cdp_session(page)
        browser_tools.send("Animation.enable")
        for count in 1, 2:
            browser_tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
            with page.expect_navigation():
                page.locator("article").first.get_by_role("button", name="music").click()
            # The click's second half, just as the next hit's button has come under the pointer.
            page.mouse.click(*middle_of_first_button())
            browser_tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
            page.get_by_role("status").hover()  # It waits until the page takes clicks again.
            assert wt.info(folder)["corrections"] == count
    with wt.open_dir(folder).searcher() as searcher:
        corrected = [one["id"] for one in wt.export(searcher, corrections=True)]
    wt.label(wt.open_dir(folder), dict.fromkeys(corrected))


def test_stepping_through_the_matches_of_a_long_document(page):
    open_hit(page, "quagga")
    for button, part, text in (
        ("Next", 3, "Quaggas"),
        ("Next", 2, "quagga"),
        ("Previous", 3, "Quaggas"),
    ):
        expect(page.locator(".matches output")).to_have_text("Match 1 of 1 in this part")
        page.get_by_label(f"{button} match").click()
        expect(page.locator(".pages [aria-current]").first).to_have_text(str(part))
        expect(page.locator(".text mark")).to_have_text(text)
        expect(page.locator(".text mark")).to_be_in_viewport()
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("start", ["/?q=okapi&sort=unsure", "/document?id={rows}%232"])
def test_a_form_corrects_the_document_that_it_showed(tmp_path, start):
    def index(*animals):
        rows.write_text("text\n" + "".join(f"The {name} wants a visa\n" for name in animals))
        wt.index_sources(tmp_path / "ix", rows, model=MODEL)

    def post(form, **fields):
        fields["token"] = form.fields["token"]
        return client.post(form.action, data=fields, follow_redirects=True)

    def corrections():
        with wt.open_dir(tmp_path / "ix").searcher() as searcher:
            records = wt.export(searcher, corrections=True)
            return {one["text"].split()[1]: one["categories"] for one in records}

    rows = tmp_path / "rows.csv"
    index("lemur", "okapi", "zebra")
    client = app.create_app(tmp_path / "ix", edit=True).test_client()
    form = parsed(client, start.format(rows=rows)).find(".//form[@method='post']")
    index("tapir", "lemur", "okapi", "zebra")
    wt.label(wt.open_dir(tmp_path / "ix"), {f"{rows}#2": "kept"})
    after = lxml.html.fromstring(post(form, category="rare").text)
    assert corrections() == {"lemur": ["kept"], "okapi": ["rare"]}
    assert "rows.csv#3" in after.xpath("//h1 | //*[@role='status']")[0].text_content()
    index("okapi", "tapir", "lemur")
    post(after.find(".//form[@method='post']"), clear="")
    assert corrections() == {"lemur": ["kept"]}
    index("tapir", "lemur", "gnu")
    refused = post(form, category="rare")
    assert (refused.status_code, "changed or gone" in refused.text) == (404, True)
    assert corrections() == {"lemur": ["kept"]}


def test_only_our_own_form_corrects(tmp_path):
    wt.index_sources(tmp_path / "ix", write_records(tmp_path / "r.jsonl", ARABIC))
    client = app.create_app(tmp_path / "ix", edit=True).test_client()
    token = parsed(client, "/document?id=ar").xpath("//input[@name='token']/@value")[0]

    def post(token=token, client=client, **request):
        form = {"token": token, "category": "visa"}
        return client.post("/label?id=ar", data=form, **request).status_code

    assert post("") == post("é") == post(environ_base={"REMOTE_ADDR": "192.0.2.1"}) == 403
    for origin in "http://example.org", "http://localhost:81", "null":
        assert post(headers={"Origin": origin}) == 403
    assert post(headers={"Sec-Fetch-Site": "same-site"}) == 403
    assert post(headers={"Host": "example.org"}) == 400
    assert post(client=app.create_app(tmp_path / "ix").test_client()) == 404
    assert client.get(f"/label?id=ar&category=visa&token={token}").status_code == 405
    with wt.open_dir(tmp_path / "ix").writer(), mock.patch.object(options, "LOCK_WAIT", 0):
        assert post() == 409
    assert client.get("/api/search").json["facets"]["category"] == {}
    assert post(headers={"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}) == 303
    assert client.get("/api/search").json["facets"]["category"] == {"visa": 1}


@pytest.mark.parametrize("option", ["--host=0.0.0.0", "--allow-host=example.org"])
def test_editing_is_for_loopback(tmp_path, option):
    with mock.patch("socket.create_server") as listen:
        result = run("serve", "--index", tmp_path, "--edit", option)
    assert (result.status, "this machine only" in result.err) == (2, True)
    assert not listen.called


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
    with mock.patch.object(app, "SECONDS_PER_QUERY", 1e-8):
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


def test_translations_come_off_and_go_back_on_a_phone_with_no_script(browser, cross_address):
    phone = {"width": 360, "height": 640}
    with browser.new_context(java_script_enabled=False, viewport=phone) as context:
        page = context.new_page()
        page.goto(cross_address)
        search(page, "passport")
        total, french = page.locator(".total").inner_text(), page.locator("article p[lang=fr]")
        expect(page.locator(".translations summary [lang=fr]")).to_have_text("passeport")
        expect(french.locator("ruby:has(mark) rt").first).to_have_text("passport")
        expect(french.locator("rt").first).to_be_visible()

        page.locator(".translations summary").click()
        page.get_by_label("Take off passeport", exact=True).click()
        expect(page.locator("mark").get_by_text("passeport", exact=True)).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator("article:has(p[lang=es]) a").first.click()
        expect(page.locator(".text rt").first).to_have_text("passport")
        page.get_by_text("Back to the results").click()
        search(page, "passport")
        page.get_by_label("Put back passeport").click()
        expect(page.locator(".total")).to_have_text(total)

        page.get_by_text("Search without translations").click()
        expect(page.locator("rt")).to_have_count(0)
        expect(page.locator(".total")).not_to_have_text(total)
        page.get_by_text("Search every language").click()
        expect(page.locator(".total")).to_have_text(total)


@pytest.mark.parametrize(
    ("choice", "options"),
    [
        ("without=passport%3Apasseport", {"without": [("passport", "passeport")]}),
        ("cross_language=no", {"cross_language": False}),
    ],
)
def test_the_address_keeps_what_was_taken_off(cross_index, monkeypatch, choice, options):
    monkeypatch.setattr(app, "PAGE_SIZE", 1)
    client = app.create_app(cross_index).test_client()
    shown = lxml.html.fromstring(client.get(f"/?q=passport&{choice}").text)
    links = shown.xpath("(//aside | //nav | //article)//a/@href")
    assert links
    assert [link for link in links if choice not in link] == []
    with wt.open_dir(cross_index).searcher() as searcher:
        everything = wt.find(searcher, "passport")
        fewer = wt.find(searcher, "passport", **options)
    assert client.get(f"/api/search?q=passport&{choice}").json["total"] == fewer["total"]
    assert fewer["total"] < everything["total"]
    assert client.get("/api/search?q=passport").json["translations"] == everything["translations"]
    (french, *_) = (hit["id"] for hit in everything["hits"] if "passeport" in hit["snippet"])
    for chosen, marked in ("", True), (choice, False):
        document = client.get(f"/document?q=passport&{urlencode({'id': french})}&{chosen}")
        assert ("passeport</mark>" in document.text) == marked


def test_a_translation_in_the_address_stays_text(cross_index):
    client = app.create_app(cross_index).test_client()
    given = {"q": "passport", "without": [f"passport:{MARKUP}", "no colon", ":", "other:word"]}
    shown = lxml.html.fromstring(client.get("/", query_string=given).text)
    assert shown.xpath("//s//text()") == [MARKUP]
    assert not shown.xpath("//img | //body//script")


def test_the_page_promises_only_what_its_index_can_do(client, cross_index):
    promise, option = "find in all", "Search every language"
    assert promise not in client.get("/").text
    assert option in client.get("/?q=okapi").text
    for address in "/", '/?q="entry visa"', "/?q=type:pdf":
        assert option not in client.get(address).text
    translating = app.create_app(cross_index).test_client()
    assert promise in translating.get("/").text
    assert promise not in translating.get("/?cross_language=no").text
    assert option not in translating.get("/?q=zzzzqq").text


def test_a_translated_word_is_joined_to_no_other_mark():
    text, marks = "votre passeport no 5", [(0, 5), (6, 15), (16, 18), (19, 20)]
    assert passages.joined(text, marks, {"passeport"}) == [(0, 5), (6, 15), (16, 20)]
