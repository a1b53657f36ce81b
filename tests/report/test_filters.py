"""The page's filters and layout, in a real browser."""

import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
    not CHROMIUM or os.name != "posix", reason="needs Chromium on the PATH of a POSIX system"
)


class Browser:
    """One tab, driven by the DevTools protocol over the process's pipes."""

    def __init__(self, process):
        self._process, self._buffer, self._id, self._session = process, b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def call(self, method, **params):
        self._id += 1
        message = {"id": self._id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        return self._wait(lambda reply: reply.get("id") == self._id)["result"]

    def open(self, path, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=path.as_uri())
        while not self.run("location.protocol == 'file:' && document.readyState == 'complete'"):
            self._wait(lambda reply: reply.get("method") == "Page.loadEventFired")

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def _wait(self, wanted):
        while True:
            while b"\0" not in self._buffer:
                assert select.select([self._process.stdout], [], [], 120)[0], "Chromium hangs"
                data = os.read(self._process.stdout.fileno(), 1 << 20)
                assert data, "Chromium has quit"
                self._buffer += data
            message, self._buffer = self._buffer.split(b"\0", 1)
            if wanted(reply := json.loads(message)):
                return reply


@contextmanager
def chromium(profile):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--remote-debugging-pipe", f"--user-data-dir={profile}"]
    # Chromium reads the protocol from descriptor 3 and writes it to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


CHOOSE = """{
  const control = document.querySelector("#c2 " + %s), wanted = %s;
  const option = [...control.options ?? []].find((option) => option.text.startsWith(wanted));
  control.value = option ? option.value : wanted;
  control.dispatchEvent(new Event("input", {bubbles: true}));
}"""
VISIBLE = """[...document.querySelectorAll("#%s article")]
  .filter((card) => card.offsetHeight).map((card) => card.innerText)"""


@pytest.fixture(scope="module")
def page(evaluate, both_folder, noisy_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    evaluate(both_folder, noisy_file, "--report", path)
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def test_filters_narrow_the_errors_of_their_own_component(browser, page):
    def choose(selector, value):
        browser.run(CHOOSE % (json.dumps(selector), json.dumps(value)))
        return browser.run(VISIBLE % "c2")

    browser.open(page, 1200)
    tags = browser.run(VISIBLE % "c1")
    assert len(tags) == len(browser.run(VISIBLE % "c2")) == 10
    browser.run("document.querySelector('#c2 button').click()")
    assert len(browser.run(VISIBLE % "c2")) > 10

    missed = choose("[name=kind]", "Missed")
    assert len(missed) >= 5 and all(card.startswith("Missed") for card in missed)
    assert len(choose("[name=subsets]", "In-vocabulary")) == 5
    assert choose("[name=labels]", "ORG") == []
    assert browser.run("document.querySelector('#c2 output').value") == "No listed error matches"

    choose("[name=kind]", "All")
    organizations = choose("[name=subsets]", "All")
    assert len(organizations) == 10 and all("ORG" in card for card in organizations)
    found = choose("input", "VISITED")
    assert found and found != organizations and all("visited" in card for card in found)
    assert browser.run(VISIBLE % "c1") == tags


def test_the_page_fits_a_phone(browser, page):
    browser.open(page, 360)
    assert browser.run("document.documentElement.scrollWidth") <= 360
