"""The page's question bar, whose every choice is in the address."""

import datetime

from tests.support.browser import PageTest


class QuestionBar(PageTest):
    def setUp(self):
        super().setUp()
        self.start()

    def see_here_and_by_link(self, *phrases, without=()):
        self.see(*phrases, without=without)
        self.follow_own_link()
        self.see(*phrases, without=without)

    def fill(self, kind, contents, *flags):
        for name, items in contents.items():
            self.ctl("create", kind, name, *flags)
            self.ctl("add", name, *map(str, items))

    def test_a_span(self):
        self.fill("hll", {"visitors": ["today"]}, "--window", "10d", "--slices", "10")
        day = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days=5)
        self.ctl("add", "visitors", "x", "y", "--time", f"{day}T12:00:00Z")
        self.set_zone("Asia/Tokyo")
        self.open("sketch/visitors")
        self.see("between 3 and 3")
        self.choose("span", "last")
        self.type("2d", into="last")
        self.see_here_and_by_link("between 1 and 1", "is for 1 item,")
        self.type("soon", into="last")
        self.see('"soon"', without=["between 1 and 1"])

        self.choose("span", "between")
        for name, hour in (("from", 10), ("to", 23)):
            self.run_script("arguments[0].value = arguments[1]", self.find(f"[name={name}]"),
                            f"{day}T{hour}:00")
        self.click("Show")
        self.see("between 2 and 2")
        self.capture("span")
        self.set_zone("America/Phoenix")
        self.follow_own_link()
        self.see("between 2 and 2")
        self.assertEqual(self.find("[name=to]").get_property("value"), f"{day}T07:00")

    def test_quantiles_and_ranks(self):
        self.fill("tdigest", {"latency": range(1, 101)})
        self.open("sketch/latency")
        self.see("p99.9")
        self.type("0.25, 0.75", into="quantiles")
        self.type("10 90", into="ranks")
        self.see("At most 10")
        self.assertEqual(self.browser.switch_to.active_element.get_property("name"), "ranks")
        self.see_here_and_by_link("p25\n25", "p75\n75", "At most 10\n10%", "At most 90\n90%",
                                  without=["p99.9"])
        self.capture("ranks")
        self.type("ten", into="ranks")
        self.see('"ten" is not one', without=["p25"])

    def test_a_histogram_gives_its_relative_error(self):
        self.fill("histogram", {"latency": range(1, 101)})
        self.open("sketch/latency")
        self.see("histogram", "p99.9", "% of the true value", "Distribution")

    def test_a_union_and_groups(self):
        self.fill("hll", {"v:fr:mon": "abc", "v:fr:tue": "cd", "v:jp:mon": "e", "other": "xyz"})
        self.open("prefix")
        self.see("Give a name, or a prefix")
        self.open("list/v:")
        self.click("Ask about all with this prefix")
        self.see_here_and_by_link("3 names start", "between 5 and 5")
        self.choose("which", "group")
        self.click("Show")
        self.see_here_and_by_link("fr\t4\t", "jp\t1\t")
        self.type("3", into="part")
        self.see("mon\t4\t", "tue\t2\t", without=["fr\t"])
        self.choose("which", "each")
        self.click("Show")
        self.see_here_and_by_link("v:fr:mon\t3\t", "v:jp:mon\t1\t")
        self.type("none:", into="name")
        self.see("No name starts with that", without=["v:fr"])
        self.browser.back()
        self.click("v:fr:tue")
        self.see("between 2 and 2")

    def test_each_kind_has_groups(self):
        for kind in "tdigest", "histogram", "topk", "bloom", "cuckoo", "countmin", "minhash":
            self.fill(kind, {f"{kind}:api": [7, 7], f"{kind}:web": [9]}, "--window", "1h")
        self.ctl("create", "tdigest", "tdigest:idle", "--window", "2h")
        for kind, options, phrases in [
                ("tdigest", {"quantiles": 0.99, "ranks": 8},
                 ["api\t2\t7\t100%", "web\t1\t9\t0%", "idle\t0\t–\t–"]),
                ("histogram", {"quantiles": 0.99}, ["api\t2\t7", "web\t1\t9"]),
                ("topk", {}, ["api\t7\t2\t2"]),
                ("bloom", {"ask": 7}, ["api\tYes", "web\tNo"]),
                ("cuckoo", {"ask": 9}, ["api\tNo", "web\tYes"]),
                ("countmin", {"ask": 7}, ["api\t2", "web\t0"]),
                ("minhash", {}, ["api\t1", "web\t1"])]:
            with self.subTest(kind):
                self.open(f"prefix/{kind}:", by=2, last="30m", **options)
                self.see(*phrases, "is for 3 items")
                self.capture(f"groups-{kind}")

    def test_blocklists_and_indexes_answer_each(self):
        words = "the same few words"
        for name, host, text in (("a", "bad.example", words), ("b", "other.example", "nothing")):
            self.ctl("blocklist", "load", f"list:{name}", self.write("feed", host))
            self.ctl("create", "lsh", f"index:{name}")
            self.ctl("index", f"index:{name}", self.write("text", text), "--id", "first")
        self.open("prefix/list:", by="each", ask="bad.example")
        self.see("list:a\tBlocked", "list:b\tClean")
        self.open("prefix/index:", by="each", ask=words)
        self.see("index:a\tfirst\t100%", "index:b\t–")
