"""Every kind of report, opened from its file in Chromium."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

FLAGS = (
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--window-size=1280,900",
)  # fmt: skip
CLIPPED_TEXT = """
return [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 2 || inner.right > outer.right + 2
        || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2;
}).map(text => text.textContent)
"""


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # it will not start in a sandbox then
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in (*FLAGS, profile, *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_a_report_opens_offline_and_shows_names_as_text(browser, result, written, samples):
    def each(selector, attribute="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e[arguments[1]])"
        return browser.execute_script(script, selector, attribute)

    address = (written / "report.html").as_uri()
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(address)

    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert browser.get_log("browser") == []

    assert each("h2")[:3] == ["Findings", "Results", "Figures"]
    assert each(".finding code") == [finding.code for finding in result.findings]
    stated = {sentence for group in result.assumptions.values() for sentence in group}
    assert stated < set(each("#assumptions li"))
    assert each("b, script") == []
    assert each("pre") == [f"# </pre>{samples.MARKUP}\n"]
    name = samples.FORMULA if result.task == "summary" else samples.MARKUP
    assert any(name in text for text in each("td, th"))
    if result.task not in ("summary", "ift_table"):  # these number their files
        assert any(name in text for text in each("svg text"))

    assert len(each("svg")) == len(list(written.glob("figures/*.svg")))
    assert len(each("[id]", "id")) == len(set(each("[id]", "id")))
    assert browser.execute_script(CLIPPED_TEXT) == []
    assert browser.execute_script("return document.body.scrollWidth <= window.innerWidth")
    assert all(Path(url2pathname(urlsplit(link).path)).is_file() for link in each("a", "href"))
