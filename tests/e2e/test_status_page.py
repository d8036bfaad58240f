"""The status page, in Chromium."""

import pytest

from support.browser import chromium, emulate
from support.landfall import pending
from support.s3 import DAY, HOUR, MINUTE, spark_files

pytestmark = pytest.mark.xdist_group("chromium")

MARKUP = '<img src=x onerror="window.ran=1"></script><b id=in>&amp;\'  `'


@pytest.fixture(scope="module")
def shared_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture
def browser(shared_browser):
    shared_browser.get("about:blank")
    shared_browser.get_log("browser")
    emulate(shared_browser, 1200)
    return shared_browser


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def shown(browser):
    script = """return [...document.querySelectorAll('article')]
        .filter(e => e.offsetParent).map(e => e.querySelector('h2').textContent)"""
    return browser.execute_script(script)


def refresh(browser):
    browser.execute_async_script("refresh().then(arguments[0])")


def serve_settled(landfall, jobs, **settings):
    """A page is rendered from whatever stands then, so no poll may be late for want of CPU."""
    config = landfall.config(jobs, defaults={"poll_interval": "1h"}, **settings)
    daemon = landfall.serve(config=config)
    daemon.wait_for(
        lambda: sum(bool(j["polls"] or j["error"]) for j in daemon.jobs().values()) == len(jobs),
        "every job was polled",
    )
    return daemon


@pytest.fixture
def one_of_each(landfall, standin, lake):
    standin.clock.freeze()
    lake.put("b/x", "landing-zone/x", "e/x", age=2 * HOUR)
    lake.put("a/x", "d/x")
    lake.begin("d/y", age=30 * MINUTE)
    for n in range(7):
        lake.begin(f"f/{7 - n}", size=1024, age=(n + 1) * HOUR)
    jobs = [{"name": name, "url": lake.url(f"{name}/")} for name in ("a", "landing-zone", "d", "f")]
    jobs += [
        {"name": "b", "url": lake.url("b/"), "labels": {"team": "Ingest"}},
        {"name": "c", "url": "s3://no-such-bucket/c/", "labels": {"team": "Ingest"}},
        {"name": "e", "url": lake.url("e/"), "expect_every": "1h"},
    ]
    return serve_settled(landfall, jobs)


def test_jobs_come_worst_first_with_their_reasons(browser, one_of_each):
    browser.get(one_of_each.url)

    order = ["f", "e", "c", "d", "a", "b", "landing-zone"]
    jobs = one_of_each.jobs()
    assert shown(browser) == order
    assert texts(browser, "article .verdict") == [
        *("silent_no_write", "stalled", "unknown", "leaking", "landing", "idle", "idle")
    ]
    assert texts(browser, "article p") == [jobs[name]["reason"] for name in order]
    assert browser.title == "2 critical - 1 unknown - 1 warning - Landfall"
    assert texts(browser, "article.unknown td") == []
    rows = find(browser, "article.critical .uploads table").text.splitlines()
    assert rows == [f"{7 - n}h baseline 1.0 KiB f/{n + 1}" for n in range(5)]
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_filter(browser, one_of_each):
    browser.get(one_of_each.url)
    box = find(browser, "input")

    box.send_keys("INGEST")
    assert (shown(browser), find(browser, "#shown").text) == (["c", "b"], "2 of 7 match.")
    box.send_keys(" s3://lake")
    assert shown(browser) == ["b"]
    browser.refresh()
    assert shown(browser) == ["b"]
    browser.find_element("link text", "1 landing").click()
    one_of_each.wait_for(lambda: shown(browser) == ["a"], "the verdict alone matched")
    find(browser, "input").send_keys("x")
    assert (shown(browser), find(browser, "#shown").text) == ([], "0 of 7 match.")


def test_a_refresh_keeps_the_readers_place_and_owns_up_to_failure(browser, landfall, lake):
    lake.put("a/x", "b/x")
    daemon = landfall.serve(lake.url("a/"), lake.url("b/"), poll_interval="1s")
    daemon.wait_job("lake/a", verdict="landing")
    browser.get(daemon.url + "/#q=lake/a")
    find(browser, "article:not([hidden]) summary").click()
    lake.put("a/y")
    daemon.wait_job("lake/a", objects=2)

    def shows_two_objects():
        refresh(browser)
        return "objects 2 " in find(browser, "article:not([hidden])").text

    daemon.wait_for(shows_two_objects, "the open details to show the new object")
    assert shown(browser) == ["lake/a"] and not find(browser, "#stale").is_displayed()
    daemon.stop()
    refresh(browser)
    assert "out of date" in find(browser, "#stale").text


def test_the_chart_draws_landings_classes_and_failures(browser, landfall, standin, lake):
    lake.begin("t/flying")
    lake.begin("t/drifting", age=30 * MINUTE)
    lake.begin("t/old-1", "t/old-2", age=DAY)
    daemon = landfall.serve(lake.url("t/"), poll_interval="500ms", max_attempts=1)
    daemon.wait_job(pending=pending(1, 1, 2))
    lake.put(*spark_files("t/", 3))
    daemon.wait_job(objects_landed=3)
    standin.fault("error", operation="ListMultipartUploads")
    daemon.wait_log("polls work again")

    def box(row):
        script = "const b = arguments[0].getBBox(); return [b.x, b.y, b.height]"
        return browser.execute_script(script, find(browser, f"path.{row}"))

    browser.get(daemon.url)

    assert texts(browser, "svg text") == ["landed, peak 3", "pending, peak 4"]
    full = box("landed")[2]
    stack = [box(row)[2] / full for row in ("in_flight", "drift", "baseline")]
    assert stack == pytest.approx([1, 0.75, 0.5], abs=0.05)
    assert box("in_flight")[0] < box("landed")[0] < box("failed")[0]


def test_markup_in_names_labels_keys_and_errors_stays_text(browser, landfall, standin, lake):
    (key,) = spark_files(f"{MARKUP}/dt={MARKUP}\u202e/", 1)
    lake.begin(key, age=HOUR)
    standin.bucket("sick")
    standin.fault("error", bucket="sick", times=None, status=400, code="Odd", message=MARKUP)
    jobs = [
        {"name": MARKUP, "url": lake.url(f"{MARKUP}/"), "labels": {"team": MARKUP}},
        {"name": "sick", "url": "s3://sick/t/"},
    ]
    daemon = serve_settled(landfall, jobs)

    browser.get(daemon.url + "/#q=" + MARKUP.replace("&", "%26"))
    for _ in ("as served", "as refreshed"):
        assert shown(browser) == [MARKUP]
        assert texts(browser, ".critical .title code") == [f"s3://lake/{MARKUP}/", f"team={MARKUP}"]
        assert texts(browser, ".uploads code") == [key.replace("\u202e", r"\xe2\x80\xae")]
        assert any(f"dt={MARKUP}" in cell for cell in texts(browser, ".facts td"))
        assert "<img src=x" in texts(browser, "article.unknown p")[0]
        assert texts(browser, "img, #in") == [] and len(texts(browser, "script")) == 1
        refresh(browser)
    assert browser.execute_script("return window.ran") is None
    assert browser.get_log("browser") == []


def test_it_fits_a_phone_and_follows_a_dark_theme(browser, landfall, lake):
    lake.begin(*spark_files("t/" + "x" * 200 + "/", 2), age=HOUR)
    browser.get(serve_settled(landfall, [{"name": "n" * 80, "url": lake.url("t/")}]).url)
    background = "return getComputedStyle(document.body).backgroundColor"
    light = browser.execute_script(background)

    emulate(browser, 360, scheme="dark")

    assert browser.execute_script(background) != light
    right = """return Math.max(...[...document.querySelectorAll('body *')]
        .map(e => e.getBoundingClientRect().right))"""
    assert browser.execute_script(right) <= 360


def test_a_thousand_jobs(browser, landfall, lake):
    lake.put(*(f"w/t{n:04}/x" for n in range(1000)), age=HOUR + MINUTE)
    lake.begin("w/t0777/y", age=30 * MINUTE)
    config = landfall.config(
        [{"name": "w", "url": lake.url("w/*/")}], defaults={"poll_interval": "1h"}
    )
    daemon = landfall.serve(config=config)
    daemon.wait_for(lambda: "999 idle" in daemon.get("/").text, "every job was polled")

    browser.get(daemon.url)

    assert texts(browser, "nav a") == ["1 silent_no_write", "999 idle"]
    names = shown(browser)
    assert (len(names), names[0], names[-1]) == (1000, "w/t0777", "w/t0999")
    find(browser, "input").send_keys("t099")
    assert shown(browser) == [f"w/t099{n}" for n in range(10)]
    assert len(daemon.get("/").text) < 1500 * 1000
