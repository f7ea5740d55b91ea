"""Headless Chromium, with nothing that reaches the network by itself, and tests that drive it."""

import atexit
import functools
import os
import shutil
import urllib.parse

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select

from tests.support.server import ServerTest, eventually


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument("--" + flag)
    return webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver")))


@functools.cache
def shared_chromium():
    browser = start_chromium()
    atexit.register(browser.quit)
    return browser


class PageTest(ServerTest):
    """With SKETCHD_SCREENSHOTS set to a folder, `capture` saves the view there."""

    def setUp(self):
        super().setUp()
        self.browser = shared_chromium()
        self.addCleanup(self.browser.get, "about:blank")
        self.look(1100, "light")
        self.set_zone("UTC")

    def look(self, width, scheme):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 820, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def set_zone(self, zone):
        self.browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})

    def open(self, place, **options):
        query = "?" * bool(options) + urllib.parse.urlencode(options)
        self.browser.get(f"http://{self.http}/#/{urllib.parse.quote(place)}{query}")

    def follow_own_link(self):
        """Loads the present address afresh, as someone who was sent it would."""
        address = self.browser.current_url
        self.browser.get("about:blank")
        self.browser.get(address)

    def run_script(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def refresh(self):
        """Saves the wait for the page's next refresh."""
        self.run_script("document.dispatchEvent(new Event('visibilitychange'))")

    def text(self):
        return self.run_script("return document.body.innerText")

    def see(self, *phrases, without=()):
        def is_shown():
            text = self.text()
            return all(one in text for one in phrases) and not any(one in text for one in without)
        try:
            eventually(is_shown, seconds=30)
        except AssertionError:
            self.fail(f"wanted {phrases} without {without} in:\n{self.text()}")

    def find(self, selector, by="css selector"):
        return eventually(lambda: [one for one in self.browser.find_elements(by, selector)
                                   if one.is_displayed()], seconds=30)[0]

    def click(self, words):
        self.find(f"//*[self::a or self::button][.='{words}'][not(@disabled)]", "xpath").click()

    def type(self, words, into="ask"):
        box = self.find(f"input[name={into}]")
        box.clear()
        box.send_keys(words + "\n")

    def choose(self, menu, value):
        Select(self.find(f"select[name={menu}]")).select_by_value(value)

    def chart(self, title):
        """The values of its first series."""
        return self.run_script(
            "return Chart.getChart(document.querySelector(`[aria-label='${arguments[0]}']`))"
            "?.data.datasets[0].data ?? []", title)

    def capture(self, name):
        if folder := os.environ.get("SKETCHD_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")
