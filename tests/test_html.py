"""The HTML dashboard: its markup, and then the page in Chromium, driven over a pipe."""

import itertools
import json
import shutil
import signal
import subprocess
from html.parser import HTMLParser

import pytest
from logs import HOSTILE, MEASURED, PLAIN, call, history, measured, result, write
from support import Project, wait_for

from arstate.views import html
from arstate.views.summary import Summary


def page(words):
    found = history(
        result(1, 7, description=words),
        {**MEASURED, "name": words, "metricName": words, "metricUnit": words},
        measured(2, 100, reason="baseline", segment=1, metrics={words: 5}),
        measured(3, 90, description=words, segment=1, metrics={words: 4}),
        measured(4, 99, "discard", 0.1, reason=words, detail=words, segment=1),
        measured(5, 0, "crash", segment=1, commit=words),
    )
    found.events = [{"type": "note", "run": 3, "text": words}]
    return html.render(Summary(found), {3: f"@@ -1 +1 @@\n-old\n+{words}"})


def markup(source):
    parser, found = HTMLParser(), []
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
    parser.feed(source)
    return found


def test_no_text_of_a_log_adds_markup():
    assert markup(page('" onload="x"></title></pre>' + HOSTILE)) == markup(page("harmless"))


@pytest.fixture
def browser(tmp_path):
    """A function that calls Chromium's DevTools protocol on the open page."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium"
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--remote-debugging-pipe",
    ]
    argv = [
        "sh",
        "-c",
        'exec "$@" 3<&0 4>&1 >/dev/null 2>&1',
        "sh",
        program,
        *flags,
        f"--user-data-dir={tmp_path}/data",
    ]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        ids, target = itertools.count(1), {}

        def receive():
            return json.loads(b"".join(iter(lambda: process.stdout.read(1) or b"\0", b"\0")))

        def send(method, **params):
            sent = {"id": next(ids), "method": method, "params": params, **target}
            process.stdin.write(json.dumps(sent).encode() + b"\0")
            process.stdin.flush()
            while (reply := receive()).get("id") != sent["id"]:
                pass
            return reply.get("result", {})  # none while the page reloads

        (tmp_path / "page.html").write_text(page(HOSTILE))
        tab = send("Target.createTarget", url="about:blank")
        target.update(send("Target.attachToTarget", flatten=True, **tab))
        send("Page.enable")
        send("Network.emulateNetworkConditions", offline=True, latency=0, downloadThroughput=0, uploadThroughput=0)
        visit(send, tmp_path / "page.html")
        yield send
        target.clear()
        send("Browser.close")


def value(browser, expression):
    return browser("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")


def visit(browser, path):
    browser("Page.navigate", url=path.as_uri())
    wait_for(lambda: value(browser, "location.href + document.readyState") == f"{path.as_uri()}complete")


def click(browser, selector):
    script = f"e = document.querySelector('{selector}'); e.scrollIntoView(); e.getBoundingClientRect().toJSON()"
    box = value(browser, script)
    for kind in ("mousePressed", "mouseReleased"):
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        browser("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)


@pytest.mark.browser
def test_the_page_runs_and_fetches_nothing_and_shows_text_as_typed(browser):
    assert value(browser, "document.scripts.length + document.images.length") == 0
    assert value(browser, "performance.getEntriesByType('resource').length") == 0
    assert "<script>document.title=1</script>" in value(browser, "document.querySelector('h1').innerText")
    assert value(browser, "document.querySelectorAll('section').length") == 2


@pytest.mark.browser
def test_a_mark_on_the_chart_opens_its_diff_and_lesson(browser):
    assert not value(browser, "document.querySelector('ins').checkVisibility()")
    click(browser, 'a[href="#L4"] circle')
    assert value(browser, "['ins', '.lesson'].every(s => document.querySelector(s).checkVisibility())")


@pytest.mark.browser
def test_kept_only_hides_the_other_runs(browser):
    click(browser, "input")
    shown = "[...document.querySelector('.list').querySelectorAll('details')].filter(e => e.checkVisibility()).length"
    assert value(browser, shown) == 2


@pytest.mark.browser
def test_the_page_follows_the_colour_scheme_and_fits_a_phone(browser):
    for scheme in ("light", "dark"):
        browser("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        red = value(browser, "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red > 128) == (scheme == "light")
    browser("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    assert value(browser, "document.documentElement.scrollWidth") <= 390


@pytest.mark.browser
def test_the_page_of_watch_reloads_itself_until_the_watch_ends(browser, tmp_path):
    write(tmp_path, *PLAIN)
    live = tmp_path / "live.html"
    watcher = Project(tmp_path).start("dashboard", "--watch", "-o", live)
    try:
        wait_for(live.exists)
        visit(browser, live)
        click(browser, 'a[href="#L3"] circle')  # a link within the page must not stop the reloading
        call(tmp_path, "log", "a later idea", "--metric", 70)
        wait_for(lambda: value(browser, "document.body?.textContent.includes('a later idea')"))
    finally:
        watcher.send_signal(signal.SIGINT)
        watcher.communicate()
    assert "a later idea" in live.read_text() and 'http-equiv="refresh"' not in live.read_text()
