"""The page keeps itself current, disturbs nothing, and says when the server is in trouble."""

import resource
import signal
import subprocess

from selenium.webdriver import ActionChains

from tests.support.browser import PageTest
from tests.support.server import eventually


class Refresh(PageTest):
    def select(self, element):
        self.run_script("getSelection().selectAllChildren(arguments[0])", element)

    def selection(self):
        return self.run_script("return getSelection().toString()")

    def test_an_answer_goes_when_its_question_is_edited(self):
        self.start()
        self.ctl("blocklist", "load", "list", self.write("feed", "bad.example\n"))
        self.open("sketch/list")
        self.type("bad.exam")
        self.see("Clean")
        self.find("input[name=ask]").send_keys("ple")
        self.assertNotIn("Clean", self.text())
        self.ctl("blocklist", "load", "list", self.write("more", "b.example\n"), "--source", "more")
        self.refresh()
        self.see("more\t", without=["Clean"])
        self.find("input[name=ask]").send_keys("\n")
        self.see("Blocked")

    def test_a_selection_survives_new_counts_and_a_new_order(self):
        self.start()
        self.ctl("create", "topk", "top")
        self.ctl("add", "top", "apple", "apple", "plum")
        self.open("sketch/top")
        self.select(self.find("//span[.='plum']", "xpath"))
        self.ctl("add", "top", "plum", "--weight", "70")
        self.refresh()
        self.see("71")
        self.assertRegex(self.text(), r"(?s)plum.*apple")
        self.assertEqual(self.selection(), "plum")

        self.select(self.find("//td[.='71']", "xpath"))
        self.ctl("add", "top", "plum")
        self.refresh()
        self.see("a total of 74")
        self.assertEqual(self.selection(), "71")
        self.run_script("getSelection().empty()")
        self.refresh()
        self.see("72")

    def test_focus_and_a_click_survive_new_rows(self):
        self.start()
        self.ctl("create", "hll", "mine")
        self.open("list")
        link = self.find("td a")
        self.run_script("arguments[0].focus()", link)
        self.ctl("add", "mine", "x")
        self.ctl("create", "hll", "before")
        self.refresh()
        self.see("2 found")
        self.assertEqual(self.browser.switch_to.active_element, link)

        ActionChains(self.browser).click_and_hold(link).perform()
        self.ctl("create", "hll", "above")
        # A second refresh is set off only by the end of the first.
        lists = "return performance.getEntriesByName(`${location.origin}/v1/list`).length"
        before = self.run_script(lists)
        self.refresh()
        eventually(lambda: self.run_script(lists) >= before + 2)
        ActionChains(self.browser).release().perform()
        self.see("between 1 and 1")

    def test_a_paused_server_is_stale_and_its_silence_gives_no_rate(self):
        self.start()
        self.ctl("create", "hll", "a")
        self.open("")
        self.see("1 sketch")
        self.server.send_signal(signal.SIGSTOP)
        # A call that times out gives another message, so this one comes sooner.
        self.see("is not answering")
        self.find("main.stale")
        self.server.send_signal(signal.SIGCONT)
        self.see(without=["is not answering"])
        eventually(lambda: None in self.chart("Items a second"))
        self.ctl("add", "a", stdin="item\n" * 1000)
        rate = eventually(lambda: max(one or 0 for one in self.chart("Items a second")))
        self.assertTrue(1000 / 5 < rate <= 1000, rate)

    def test_every_view_says_that_writes_are_failing(self):
        self.start()
        self.ctl("create", "hll", "a")
        self.open("sketch/a")
        self.see("Distinct items")
        # To the server this is a full disk.
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        with self.assertRaises(subprocess.CalledProcessError):
            self.ctl("add", "a", "x")
        self.refresh()
        self.see("Writes are")
        self.capture("failing")
        for place, phrase in (("list", "1 found"), ("", "1 sketch")):
            self.open(place)
            self.see(phrase, "Writes are")

    def test_it_says_that_writes_fail_for_want_of_memory(self):
        self.start("--max-memory", "64MiB")
        self.open("list")
        self.see("no sketches")
        with self.assertRaises(subprocess.CalledProcessError):
            self.ctl("create", "bloom", "huge", "--capacity", "100000000")
        self.refresh()
        self.see("Writes are failing: 1 since", "is full")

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
        self.refresh()
        self.see("cannot be reached")
        self.capture("unreachable")
        self.start("--tokens", self.write("tokens", "0123456789abcdef read *"))
        self.refresh()
        self.see("needs a token")
        self.capture("token")
        self.type("wrong", into="token")
        self.see("does not know that token")
        self.type("0123456789abcdef", into="token")
        self.see("between 3 and 3", without=["token"])
