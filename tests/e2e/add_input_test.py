"""Access logs, bad lines and dates, as sketchctl takes them."""

import datetime
import subprocess

from tests.support.server import ServerTest

YESTERDAY = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
DAY = f"{YESTERDAY:%d/%b/%Y}"
LOG = f"""\
192.0.2.1 - - [{DAY}:14:00:00 +0200] "GET /a?x=1 HTTP/1.1" 200 10 "-" "One \\x22a\\x22b"
192.0.2.1 - ann lee [{DAY}:12:30:00 +0000] "GET /a HTTP/2.0" 304 - "-" "One \\"a\\"b" 0.1
www.example:443 2001:db8::1 - "" [{DAY}:20:00:00 +0000] "POST /b" 200 5 1234
192.0.2.2 - - [{DAY}:20:00:00 +0000] "\\x16\\x03" 400 1 "-" "-"
"""


class AddInputTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.made = 0

    def add(self, kind, text, *flags, window=()):
        """Into a new sketch. Returns its name, the exit code and the messages."""
        self.made += 1
        self.ctl("create", kind, f"s{self.made}", *window)
        added = subprocess.run(["sketchctl", "--server", self.address, "add", f"s{self.made}",
                                *flags], input=text, capture_output=True, text=True)
        return f"s{self.made}", added.returncode, added.stderr

    def test_an_access_log_is_read_by_the_names_of_its_fields(self):
        for flags, top in [(["path"], "2\t/a\n1\t/b\n"), (["agent"], '2\tOne "a"b\n'),
                           (["address"], "2\t192.0.2.1\n1\t192.0.2.2\n1\t2001:db8::1\n"),
                           (["user"], "1\tann lee\n"), (["method"], "2\tGET\n1\tPOST\n"),
                           (["path", "--weight-field", "bytes"], "10\t/a\n5\t/b\n")]:
            name, code, messages = self.add("topk", LOG, "--log-field", *flags)
            self.assertEqual((code, self.ctl("top", name)), (0, top), messages)
        self.assertIn("1 of the lines had nothing", messages)
        self.assertIn("only address, identity", self.add("topk", LOG, "--log-field", "ip")[2])
        self.assertIn("line 5: the line is not in the combined log format, at its time",
                      self.add("topk", LOG + "a b c d\n", "--log-field", "path")[2])

    def test_a_skipped_line_spoils_no_other(self):
        name, _, _ = self.add("hll", '{"a":"one"}\n{"a":"two\n{"a":"three"}\n', "--field=a",
                              "--skip-bad=1")
        self.assertEqual(self.ctl("distinct", name), "2\n")
        _, code, messages = self.add("hll", 'v,w\n"b\nc\0\ne",2\n', "--column=v", "--skip-bad=9")
        self.assertEqual((code, "skipped" in messages), (1, False))

    def test_spans_take_the_dates_that_rows_do(self):
        name, _, _ = self.add("hll", LOG, "--log-field", "address", "--time-field", "time",
                              window=["--window", "4d", "--slices", "96"])
        day = f"{YESTERDAY:%Y-%m-%d}"
        self.assertEqual(self.ctl("distinct", name, "--from", day, "--time-zone", "UTC"), "3\n")
        self.assertEqual(self.ctl("distinct", name, "--from", f"{day} 21:00", "--to",
                                  f"{day} 22:00", "--time-zone", "Asia/Tokyo"), "1\n")
        self.assertIn("line 2: \"46389.5\" looks like a spreadsheet's serial date", self.add(
            "hll", "a,at\nx,46389.5\n", "--column=a", "--time-column=at",
            window=["--window=1h"])[2])
        for array in '[{"a": 1}]', '[\n {"a": 1}\n]':
            self.assertIn("is a JSON array", self.add("hll", array, "--field=a", "--skip-bad=9")[2])

    def test_bad_lines_are_skipped_only_as_far_as_is_asked(self):
        table = 'ms,n\n1,2\nfast,1\n4,1,1\n8,x\n"16"x,1\n32,1\n'
        flags = "--column", "ms", "--weight-column", "n"
        name, code, messages = self.add("histogram", table, *flags, "--skip-bad", "4")
        self.assertEqual(code, 0, messages)
        answer = self.get(f"/v1/query?names={name}&distribution")
        self.assertEqual(answer["distribution"]["sum"], 34)
        for part in "line 3: ", "line 4: ", "line 5: ", "line 6: ", "bad lines skipped: 4":
            self.assertIn(part, messages)

        for text, more, words in [(table, [], "line 3"),
                                  (table, ["--skip-bad=3"], "line 6: past the 3"),
                                  ("ms,n\nx,1\n", ["--skip-bad=9"], "every line is bad"),
                                  ("ms,n\n1,1\n\nn,ms\n2,2\n", ["--skip-bad=9"], "only one table"),
                                  ('ms,n\n"1,1\n2,2\n', ["--skip-bad=9"], "never closed")]:
            _, code, messages = self.add("histogram", text, *flags, *more)
            self.assertEqual(code, 1)
            self.assertIn(words, messages)
