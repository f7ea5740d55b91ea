"""What each of the page's views shows, in headless Chromium."""

import re

from tests.redis.door import DoorTest
from tests.support.browser import PageTest
from tests.support.nats import NatsTest
from tests.support.server import eventually


class Views(PageTest):
    def check_that_it_fits(self):
        # A chart takes a frame to follow a new width.
        eventually(lambda: self.run_script("""
            return [document.documentElement, ...document.querySelectorAll('.card, .scroll')]
                .every((one) => one.scrollWidth <= one.clientWidth)"""), seconds=30)

    def test_each_view_answers_its_question_wide_and_narrow(self):
        self.start()
        demo, _ = self.spawn("example_demo", self.address)
        # It fills in five minutes from the oldest on, and the first of them is enough.
        eventually(lambda: self.fetch("/v1/info?name=latency")[0] == 200 and int(
            self.get("/v1/query?names=latency&distribution&span.last=4m")["items_added"]))
        demo.terminate()
        for place, typed, phrases in [
                ("", None, ["10 sketches", "Last snapshot", " calls", "Add"]),
                ("list/people", None, ["2 found", "people:bought"]),
                ("sketch/seen", "visitor-1", ["Fill", "promised", "Yes"]),
                ("sketch/carts", "nobody", ["Fill", "That is certain"]),
                ("sketch/views", "/product/1", ["Total weight", "The true count"]),
                ("sketch/visitors", None, ["with confidence 0.95", "in each slice"]),
                ("sketch/searches", None, ["umbrella", "Any other item"]),
                ("sketch/latency", None, ["p99.9", "Distribution", "Percentiles in each"]),
                ("sketch/people:bought", "people:browsed", ["% alike", "In both"]),
                ("prefix/people:", None, ["2 names start", "Distinct items"]),
                ("sketch/reviews", "the best kettle that I ever bought", ["kettle\t100%"]),
                ("sketch/blocklist", "www.phishing-7.example/a",
                 ["Blocked", "from phishing covers the domain", "4,000"])]:
            with self.subTest(place):
                self.open(place)
                if typed:
                    self.type(typed)
                self.see(*phrases)
                self.assertEqual(self.browser.find_element("id", "notice").text, "")
                for width, scheme in ((1100, "light"), (390, "dark")):
                    self.look(width, scheme)
                    self.check_that_it_fits()
                    self.capture(f"{scheme}-{place.replace('/', '-') or 'overview'}")
        self.assertEqual(self.run_script(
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

    def test_long_names_and_large_counts_fit_a_phone(self):
        self.start()
        name = "checkout:europe-west:" + "long" * 20
        self.ctl("create", "topk", name, "--window", "1h")
        self.ctl("add", name, "https://shop.example/" + "path" * 30, "--weight", "123456789012")
        self.look(360, "light")
        for place, phrase in (("", "1 sketch"), ("list", "1 found"), (f"sketch/{name}", "123,456")):
            with self.subTest(place):
                self.open(place)
                self.see(phrase)
                self.check_that_it_fits()
                self.assertGreater(self.find("td").size["width"], 100)
                self.capture(f"phone-{place.split('/')[0] or 'overview'}")
        self.choose("which", "group")
        self.choose("span", "between")
        self.check_that_it_fits()
        self.capture("phone-bar")

    def test_a_top_k_shows_a_hundred_rows_and_offers_the_rest(self):
        self.start()
        for name, size in (("hundred", 100), ("more", 150)):
            self.ctl("create", "topk", name, "-k", str(size))
            self.ctl("add", name, *(f"item-{n:03}" for n in range(size)))
        self.open("sketch/hundred")
        self.see("item-000", "item-099", without=["Show more"])
        self.open("sketch/more")
        self.see("These are the first 100")
        self.assertEqual(self.text().count("item-"), 100)
        self.click("Show more")
        self.see(without=["Show more"])
        self.assertEqual(self.text().count("item-"), 150)

    def test_an_index_offers_the_rest_of_its_matches(self):
        self.start()
        words = "the same few words"
        self.ctl("create", "lsh", "copies")
        self.ctl("index", "copies", *(self.write(f"copy-{n}", words) for n in range(120)))
        self.open("sketch/copies", ask=words)
        self.see("These are the first 100")
        self.click("Show more")
        self.see(without=["Show more"])
        self.assertEqual(self.text().count("copy-"), 120)

    def test_a_window_says_that_items_aged_out_and_gives_its_exact_length(self):
        self.start()
        for kind in "topk", "tdigest":
            self.ctl("create", kind, kind, "--window", "1s", "--slices", "2")
            self.ctl("add", kind, "1")
        for kind in "topk", "tdigest":
            self.open(f"sketch/{kind}")
            self.see(f"{kind} · ", "older items have aged out", without=["Nothing has been added"])
        for length, words in (("365d", "the last 365 days"), ("90m", "the last 90 minutes")):
            self.ctl("create", "hll", length, "--window", length)
            self.open(f"sketch/{length}")
            self.see(words)

    def test_a_check_gives_every_rule_and_why_one_has_no_effect(self):
        self.start()
        self.ctl("blocklist", "load", "list", self.write("a", "bad.example\nshared.example\n"),
                 "--source", "first")
        self.ctl("blocklist", "load", "list", self.write("b", "bad.example\n"),
                 "--source", "second")
        self.ctl("blocklist", "protect", "list", "shared.example")
        self.open("sketch/list", ask="bad.example/a")
        self.see("Blocked", "A rule from first", "A rule from second")
        self.type("shared.example")
        self.see("Clean", "A rule from first", "held back", without=["No rule covers it"])
        self.ctl("blocklist", "allow", "list", "bad.example/a")
        self.type("bad.example/a")
        self.see("Allowed", "It is an allow rule", "A rule from second")

    def test_ages_are_by_the_servers_clock_and_times_have_a_zone(self):
        self.start()
        self.set_zone("Asia/Tokyo")
        wrong_clock = self.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {
            "source": """Date = class extends Date {
                static now = () => super.now() + 400 * 86400e3;
                constructor(time = Date.now()) { super(time); }
            }"""})
        self.addCleanup(self.browser.execute_cdp_cmd, "Page.removeScriptToEvaluateOnNewDocument",
                        wrong_clock)
        self.ctl("blocklist", "load", "list", self.write("feed", "a.example\n"))
        self.open("sketch/list")
        self.see(" s ago")
        self.ctl("create", "hll", "hour", "--window", "1h", "--expire-at", "2099-01-01T00:00:00Z")
        self.open("sketch/hour")
        self.see("2099 09:00:00 GMT+9", "The window is empty")
        self.assertEqual(self.run_script(
            "return Chart.getChart(document.querySelector('canvas')).options.scales.x.title.text"),
            "Time in Asia/Tokyo")

    def test_a_token_for_one_prefix_gets_its_sketches(self):
        self.start()
        self.ctl("create", "hll", "blog:visitors")
        self.ctl("blocklist", "load", "shop:list", self.write("feed", "a.example\n"))
        self.stop()
        self.start("--tokens", self.write("tokens", "0123456789abcdef read shop:*"))
        self.open("")
        self.type("0123456789abcdef", into="token")
        self.see("1 sketch", "shop:list", "what your token may read", without=["blog:"])
        self.assertFalse(self.browser.find_element("id", "notice").is_displayed())
        self.assertFalse(self.browser.find_element("id", "sign-in").is_displayed())
        self.capture("tenant")
        # The server's clock is not for this token, so a feed has its time in place of its age.
        self.click("shop:list")
        self.see("Sources", " UTC", without=[" ago"])
        self.open("sketch/blog:visitors")
        self.see("Your token does not allow this")
        self.click("Sign out")
        self.see("needs a token")


class List(PageTest, DoorTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.connect().pipeline([("PFADD", f"n{n:03}:end") for n in range(50)] + [
            ("CMS.INITBYDIM", f"n{n:03}:end", "5000", "2") for n in range(50, 105)])
        self.open("list")
        self.see("105 found", "n049", without=["n050"])

    def names(self):
        return re.findall(r"n\d+", self.text())

    def test_it_searches_anywhere_in_a_name_and_pages_through_the_largest(self):
        self.choose("order", "largest")
        self.see("countmin", without=["hll"])
        seen = self.names()
        for _ in range(2):
            self.click("Next")
            self.see(without=seen)
            seen += self.names()
        self.assertEqual(sorted(seen), [f"n{number:03}" for number in range(105)])
        self.type("7:e", into="containing")
        self.see("10 found", "n007", "n097")
        self.type("n09", into="prefix")
        self.see("1 found", "n097")
        self.type("x", into="prefix")
        self.see("No name matches")

    def test_back_returns_to_the_same_page_order_and_scroll(self):
        self.choose("order", "largest")
        self.see("countmin", without=["hll"])
        first = self.names()
        self.click("Next")
        self.see(without=first)
        second = self.names()
        self.run_script("scrollTo(0, 700)")
        self.click(f"{second[25]}:end")
        self.see("Distinct items")
        self.browser.back()
        eventually(lambda: self.run_script("return scrollY") == 700)
        self.assertEqual(self.names(), second)
        self.assertEqual(self.find("select").get_property("value"), "largest")
        self.click("Previous")
        self.see(*first)


class Cluster(PageTest, NatsTest):
    def test_the_overview_and_the_list_count_alike(self):
        for held in "0", "1":
            self.address = self.http = "127.0.0.1:0"
            self.start_with("--nats", f"nats://127.0.0.1:{self.port}", "--nats-replicas=1",
                            "--partitions=2", "--hold", held)
        eventually(lambda: self.fetch("/v1/list")[0] == 200)
        for name in "abcdefgh":
            self.ctl("create", "hll", name)
        held = int(self.get("/v1/status")["sketches"])
        self.assertLess(held, 8)
        self.open("")
        self.see("8 sketches", f"this server holds {held} hll")
        self.click("Sketches")
        self.see("8 found")
