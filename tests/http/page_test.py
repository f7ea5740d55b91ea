"""The page, in headless Chromium. With SKETCHD_SCREENSHOTS set to a folder, it saves each view."""

import os
import urllib.parse

from tests.support.browser import start_chromium
from tests.support.server import ServerTest, eventually


class Page(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = start_chromium()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        self.browser.get("about:blank")
        self.look(1100, "light")

    def look(self, width, scheme):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 820, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, place):
        self.browser.get(f"http://{self.http}/#/{urllib.parse.quote(place)}")

    def text(self):
        return self.browser.execute_script("return document.body.innerText")

    def see(self, *phrases):
        try:
            eventually(lambda: all(phrase in self.text() for phrase in phrases), seconds=30)
        except AssertionError:
            self.fail(f"{phrases} is not in:\n{self.text()}")

    def type(self, words):
        box = eventually(lambda: self.browser.find_elements("tag name", "input"))[0]
        box.clear()
        box.send_keys(words + "\n")

    def capture(self, name):
        if folder := os.environ.get("SKETCHD_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")

    def test_each_view_answers_its_question_wide_and_narrow(self):
        self.start()
        self.spawn("example_demo", self.address)
        eventually(lambda: "latency" in self.ctl("list") and int(
            self.get("/v1/query?names=latency&distribution&span.last=10s")["items_added"]))
        for width, scheme in ((1100, "light"), (390, "dark")):
            self.look(width, scheme)
            for place, typed, phrases in [
                    ("", None, ["10 sketches", "Last snapshot", " calls", "Add"]),
                    ("list", "people", ["2 found", "people:bought"]),
                    ("sketch/seen", "visitor-1", ["Fill", "promised", "Yes"]),
                    ("sketch/carts", "nobody", ["Fill", "That is certain"]),
                    ("sketch/views", "/product/1", ["Total weight", "The true count"]),
                    ("sketch/visitors", None, ["with confidence 0.95", "in each slice"]),
                    ("sketch/searches", None, ["umbrella", "Any other item"]),
                    ("sketch/latency", None, ["p99.9", "Distribution", "Percentiles in each"]),
                    ("sketch/people:bought", "people:browsed", ["% alike", "In both"]),
                    ("sketch/reviews", "the best kettle that I ever bought", ["kettle\t100%"]),
                    ("sketch/blocklist", "www.phishing-7.example/a",
                     ["Blocked", "from phishing covers the domain", "4,000"])]:
                with self.subTest(place, width=width):
                    self.open(place)
                    if typed:
                        self.type(typed)
                    self.see(*phrases)
                    self.assertEqual(self.browser.find_element("id", "notice").text, "")
                    self.assertLessEqual(
                        self.browser.execute_script("return document.body.scrollWidth"), width)
                    self.capture(f"{scheme}-{place.split('/')[-1] or 'overview'}")
        self.assertEqual(self.browser.execute_script(
            "return performance.getEntriesByType('resource')"
            ".filter((one) => !one.name.startsWith(location.origin))"), [])
        self.assertEqual(self.browser.find_element("tag name", "body").value_of_css_property(
            "background-color"), "rgba(18, 21, 26, 1)")

    def test_names_and_items_are_text(self):
        self.start()
        name = "<img src=x onerror=alert(1)> a+b&c%/#?"
        self.add_awkward_items(name)
        self.open("list")
        self.see(name)
        self.browser.find_element("css selector", "td a").click()
        self.see(name, "<img src=x onerror=alert(1)>\t", "a\\nb", "\\xff")
        self.assertEqual(self.browser.find_elements("css selector", "main img"), [])

    def test_an_empty_window_and_values_that_barely_differ(self):
        self.start()
        self.ctl("create", "bloom", "empty", "--window", "1m")
        self.open("sketch/empty")
        self.see("The window is empty")
        self.assertNotIn("NaN", self.text())
        self.ctl("create", "tdigest", "close")
        self.ctl("add", "close", "1000.1", "1000.2", "1000.4")
        self.open("sketch/close")
        self.see("1,000.2", "minimum 1,000.1")

    def test_a_published_blocklist_counts_what_browsers_do_not_get(self):
        self.start("--safe-browsing", "se-4b=list")
        self.ctl("blocklist", "load", "list", self.write("feed", "a.example\n192.0.2.0/24\n"))
        self.open("sketch/list")
        self.type("192.0.2.7")
        self.see("covers the addresses 192.0.2.0/24", "as se-4b", "Published\t1",
                 "cannot say them\t1")

    def test_the_list_has_pages(self):
        self.start()
        for number in range(55):
            self.ctl("create", "hll", f"n{number:02}")
        self.open("list")
        self.see("55 found", "n49")
        self.assertNotIn("n50", self.text())
        self.browser.find_element("xpath", "//button[.='Next']").click()
        self.see("n54")
        self.type("x")
        self.see("No name starts with that")

    def test_it_follows_the_server_from_empty_to_gone_to_locked(self):
        self.start()
        self.open("")
        self.see("There are no sketches yet")
        self.capture("empty")
        self.open("sketch/a")
        self.see('There is no sketch named "a"')
        self.ctl("create", "hll", "a")
        self.ctl("add", "a", "x", "y", "z")
        self.see("between 3 and 3")
        self.stop()
        self.see("cannot be reached")
        self.capture("unreachable")
        self.start("--tokens", self.write("tokens", "0123456789abcdef read *"))
        self.see("needs a token")
        self.capture("token")
        self.type("wrong")
        self.see("does not know that token")
        self.type("0123456789abcdef")
        eventually(lambda: "token" not in self.text())
