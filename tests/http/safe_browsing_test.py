import math
import random
import resource
import socket
import subprocess

from tests.support.safe_browsing import Client, PublishingTest, prefixes_of
from tests.support.server import eventually

READER = "reader-0123456789abcdef0123456789abcdef"
MALWARE, PHISHING = 1, 2


def hosts(numbers):
    return [f"host-{number}.example" for number in numbers]


class SafeBrowsingTest(PublishingTest):
    def test_each_rule_is_published_as_browsers_read_it_or_counted(self):
        self.publish("se-4b=phishing")
        self.load("phishing", "site.example", "a.b.c.d.e.example", "a.example/x?q=%5C",
                  "a.example/kit/", "a.example/1/2/3/4/", "a.example/app/#/x", "192.0.2.1",
                  "198.51.100.0/24", "||a.example/ad^", "www.allowed.example/x", "github.com",
                  "lifted.example/x", "@@||lifted.example^", "192.0.2.200/x", "com.np")
        self.load("phishing", "0.0.0.0 host.example", source="hosts")
        self.change("allow", "phishing", "allowed.example", "site.example/ok", "192.0.2.128/25")
        self.change("add", "phishing", "own.allowed.example", "front.example/")
        published = ["site.example/", "a.b.c.d.e.example/", "a.example/x?q=\\", "a.example/kit/",
                     "a.example/kit", "a.example/1/2/3/4/", "a.example/1/2/3/4", "192.0.2.1/",
                     "own.allowed.example/"]
        client = Client(self)
        client.update("se-4b")
        self.assertEqual(client.lists["se-4b"], prefixes_of(*published))
        self.assertEqual(client.search(*published, "github.com/", "lifted.example/x"),
                         dict.fromkeys(published, [PHISHING]))
        self.assertIn("safe_browsing\tse-4b: 5 published, 2 in part; left out: 4 too wide, "
                      "2 inexpressible, 3 allowed; exceptions that browsers ignore: 1\n",
                      self.ctl("info", "phishing"))

        self.stop()
        self.publish("se-4b=phishing", flags=["--safe-browsing-hosts-as-domains"])
        client.update("se-4b")
        self.assertEqual(client.lists["se-4b"], prefixes_of(*published, "host.example/"))

    def test_clients_of_any_age_catch_up_in_part(self):
        self.publish("se-4b=phishing", "mw-4b=phishing")
        rng, clients = random.Random(1), []
        for turn in range(6):
            listed = hosts(rng.sample(range(300), 200 * (turn != 3)))
            self.load("phishing", *listed)
            clients.append(Client(self))
            self.assertFalse(clients[-1].update("mw-4b").is_partial)
            self.assertFalse(clients[-1].update("se-4b").is_partial)
            self.assertEqual(len(clients[-1].lists["se-4b"]), max(len(listed), 1))
        for client in clients:
            self.assertTrue(client.update("se-4b").is_partial)
            self.assertEqual(client.lists["se-4b"], prefixes_of(*(f"{one}/" for one in listed)))
        self.assertEqual(client.search(f"{listed[0]}/"), {f"{listed[0]}/": [MALWARE, PHISHING]})

        self.stop()
        self.publish("se-4b=phishing")
        self.assertLess(client.update("se-4b").bytes, 40)
        self.ctl("delete", "phishing")
        eventually(lambda: not client.search(f"{listed[0]}/"))

    def test_updates_are_small_and_the_index_counts_against_the_budget(self):
        count = 50_000
        self.publish("se-4b=phishing")
        publication = self.load("phishing", *hosts(range(count)))
        client = Client(self)
        entropy = count * (math.log2(2**32 / count) + math.log2(math.e)) / 8
        self.assertLess(client.update("se-4b").bytes, 1.01 * entropy)

        status = self.get("/v1/status")
        sketch = int(self.get("/v1/info?name=phishing")["sketch"]["bytes"])
        self.assertGreater(int(publication["bytes"]), 12 * count)
        self.assertGreaterEqual(int(status["memory_bytes"]), sketch + 12 * count)
        self.load("phishing", *hosts(range(50, count + 50)))
        self.assertLess(client.update("se-4b").bytes, 500)

    def test_tokens_and_mistakes(self):
        self.publish("se-4b=phishing", "mw-4b=private", reader=READER)
        self.load("phishing", "a.example")
        self.load("private", "b.example")
        reader = Client(self, key=READER)
        self.assertEqual(reader.search("a.example/", "b.example/"), {"a.example/": [PHISHING]})
        self.assertEqual(reader.get("hashList/se-4b"),
                         reader.get("hashLists:batchGet", names="se-4b")[2:])
        self.assertFalse(reader.update("csdda-32b").is_partial)
        for client, path, parameters, status, words in [
                (Client(self), "hashes:search", {"hashPrefixes": "AAAAAA"}, 401, b"token"),
                (Client(self, READER + "x"), "hashList/se-4b", {}, 401, b"token"),
                (reader, "hashLists:batchGet", {"names": ["se-4b", "mw-4b"]}, 403, b"private"),
                (reader, "hashLists:batchGet", {"names": ["se-4b", "se-4b"]}, 400, b"different"),
                (reader, "hashLists:batchGet", {}, 400, b"names=se-4b"),
                (reader, "hashes:search", {"hashPrefixes": "AAAA"}, 400, b"4 bytes"),
                (reader, "other", {}, 404, b"hashes:search")]:
            got, body = client.fetch(path, **parameters)
            self.assertEqual((got, words in body, READER.encode() in body), (status, True, False),
                             body)
        self.assertEqual(self.fetch(f"/v1/rules?name=phishing&key={READER}")[0], 401)
        self.assertNotIn(READER, self.log.read_text())

    def test_bad_flags_are_refused(self):
        for flags, words in [(["phishing"], "NAME=LIST"), (["se=a"], "use one of se-4b"),
                             (["se-4b=a", "--safe-browsing=se-4b=b"], "twice"),
                             (["se-4b=a", "--http=off"], "--http"),
                             (["se-4b=a", "--nats=127.0.0.1:1", "--hold=none"], "--hold")]:
            refusal = subprocess.run(["sketchd", "--safe-browsing", *flags], text=True,
                                     capture_output=True, cwd=self.scratch, timeout=60)
            self.assertEqual(refusal.returncode, 2)
            self.assertIn(words, refusal.stderr)

    def test_a_thousand_slow_downloads_finish_and_keep_nothing_out(self):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.publish("se-4b=phishing", flags=["--max-connections=50"])
        self.load("phishing", *hosts(range(150_000)))
        whole = Client(self).get("hashList/se-4b")
        host, port = self.http.split(":")
        downloads = [self.enterContext(socket.socket()) for _ in range(1_000)]
        for download in downloads:
            download.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
            download.connect((host, int(port)))
        for download in downloads:
            download.sendall(b"GET /v5/hashList/se-4b HTTP/1.0\r\nHost: localhost\r\n\r\n")
        for download in downloads:
            self.assertEqual(download.recv(12), b"HTTP/1.1 200")

        for path in "/", "/metrics", "/healthz", "/readyz":
            self.assertEqual(self.fetch(path)[0], 200)
        self.change("add", "phishing", "new.example")
        # This waits until the server has lost patience with an ordinary connection.
        silent = self.enterContext(socket.create_connection((host, port), timeout=60))
        self.assertEqual(silent.recv(1), b"")
        for download in downloads:
            with download.makefile("rb") as rest:
                self.assertTrue(rest.read().endswith(whole))
