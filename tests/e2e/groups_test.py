"""Questions about many sketches at once, on one server and across a cluster's partitions."""

import json
import subprocess

from tests.support.nats import NatsTest
from tests.support.server import ServerTest, eventually


class Questions:
    def fill(self, kind, contents, *flags):
        for name, items in contents.items():
            self.ctl("create", kind, name, *flags)
            self.ctl("add", name, *items.split())

    def rows(self, *arguments):
        return [row.split("\t") for row in self.ctl(*arguments).splitlines()]

    def expect_refusal(self, words, *arguments):
        refusal = subprocess.run(["sketchctl", "--server", self.address, *arguments],
                                 capture_output=True, text=True)
        self.assertNotEqual(refusal.returncode, 0)
        self.assertIn(words, refusal.stderr)

    def test_each_and_group_by(self):
        self.fill("histogram", {"ms:shop:1": "1 2", "ms:shop:2": "40", "ms:mail:1": "500"},
                  "--window", "1h", "--slices", "1")
        self.assertEqual(self.rows("quantile", "--under", "ms:", "0", "1"),
                         [["1", "0"], ["500", "1"]])
        self.assertEqual(self.rows("quantile", "--under=ms:", "--group-by", "2", "1"),
                         [["mail", "500", "1"], ["shop", "40", "1"]])
        self.assertEqual(self.rows("rank", "100", "--each", "--under", "ms:", "--last", "1h"),
                         [["ms:mail:1", "0", "100"], ["ms:shop:1", "1", "100"],
                          ["ms:shop:2", "1", "100"]])
        by_slice = self.rows("quantile", "--under", "ms:", "--group-by", "3", "--by-slice", "1")
        self.assertEqual({row[0]: row[2] for row in by_slice if row[2] in ("500", "40")},
                         {"1": "500", "2": "40"})
        self.expect_refusal('"ms:mail:1" has no part 4', "rank", "1", "--under=ms:", "--group-by=4")
        self.expect_refusal("count from 1", "rank", "1", "--under=ms:", "--group-by=0")

        self.fill("bloom", {"seen:a": "x", "seen:b\\": "y"})
        self.fill("bloom", {"seen:c": "x y"}, "--capacity", "10")
        self.assertEqual(self.rows("contains", "--under", "seen:", "--each", "x"),
                         [["seen:a", "true", "x"], ["seen:b\\\\", "false", "x"],
                          ["seen:c", "true", "x"]])
        self.fill("topk", {"top:fr": "a a b", "top:de": "b"})
        groups = self.get("/v1/query?prefix=top:&group_by=2&top.k=1")["groups"]
        self.assertEqual([(one["group"], one["top"]["rows"][0]["text"]) for one in groups],
                         [("de", "b"), ("fr", "a")])

    def test_overlap(self):
        self.fill("minhash", {"step:home": "a b c d", "step:cart": "b c d e", "paid": "c",
                              "left": "d"}, "--window", "1h")
        self.assertEqual(self.ctl("overlap", "step:home", "step:cart"), "3\n")
        self.assertEqual(self.ctl("overlap", "--under", "step:", "--minus", "paid", "--minus",
                                  "left", "--minus", "none", "--skip-missing", "--last=1h"), "1\n")
        answer = self.get("/v1/query?names=step:home&overlap.minus=step:cart")["overlap"]
        self.assertEqual([answer[key] for key in ("lower", "estimate", "upper")], ["1"] * 3)
        self.expect_refusal('"none"', "overlap", "paid", "none", "--skip-missing")
        self.fill("hll", {"other": "a"})
        self.expect_refusal("answers only `distinct`", "overlap", "other")
        self.expect_refusal("kind differs", "overlap", "paid", "--minus", "other")

    def test_lists_search_within_names_and_page_through_the_largest(self):
        self.fill("minhash", {f"n{size}:{'mid' * (size % 2)}:x": " ".join("abcdefg"[:size])
                              for size in range(1, 8)} | {"same:mid:x": "a b c"})
        names, token = [], ""
        while token or not names:
            page = self.get("/v1/list", {"containing": "mid", "largest": True, "page_size": 2,
                                         "count": True, "page_token": token})
            self.assertEqual(page["total"], "5")
            names += [sketch["name"].split(":")[0] for sketch in page["sketches"]]
            token = page["next_page_token"]
        self.assertEqual(names, ["n7", "n5", "n3", "same", "n1"])


class OnOneServer(Questions, ServerTest):
    def setUp(self):
        super().setUp()
        self.start()

    def test_an_overlap_needs_the_right_to_read_what_it_leaves_out(self):
        self.fill("minhash", {"mine": "a", "theirs": "a"})
        self.stop()
        self.start("--tokens", self.write("tokens", "0123456789abcdef read mine*"))
        status, _ = self.fetch("/v1/query?names=mine&overlap.minus=theirs",
                               Authorization="Bearer 0123456789abcdef")
        self.assertEqual(status, 403)

    def test_a_check_can_explain_itself(self):
        for source, text in ("one", "||github.com^\n||github.com/a^\n@@||github.com/a/b^"), (
                "two", "github.com/a/"):
            self.ctl("blocklist", "load", "list", self.write(source, text))
        self.ctl("blocklist", "allow", "list", "github.com/a/b")
        answer = self.get("/v1/query?names=list&check.texts=github.com/a/b&explain")["check"]
        self.assertCountEqual(
            [(cover["source"], cover["standing"][9:]) for cover in answer["covers"]],
            [("operator", "ALLOWS"), ("one", "HELD_BACK"), ("one", "LIFTED"), ("one", "EXCEPTS"),
             ("two", "BLOCKS")], json.dumps(answer))


class InACluster(Questions, NatsTest):
    def setUp(self):
        super().setUp()
        for held in "0", "1":
            self.address = self.http = "127.0.0.1:0"
            self.start_with("--nats", f"nats://127.0.0.1:{self.port}", "--nats-replicas=1",
                            "--partitions=2", "--hold", held)
        eventually(lambda: self.fetch("/v1/list")[0] == 200)
