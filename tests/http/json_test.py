"""The JSON API, and who may use HTTP."""

import http.client
import os
import socket
import ssl
import subprocess
import time

from tests.support.server import ServerTest, eventually

ROOT, READER, SHOP = ("root-" + "x" * 16, "reader-" + "x" * 16, "shop-" + "x" * 16)


class Json(ServerTest):
    def test_every_query_by_parameters_or_body(self):
        self.start()
        for kind in ("bloom", "countmin", "hll", "topk", "minhash"):
            self.ctl("create", kind, kind, "--window", "1h")
            self.ctl("add", kind, "a b", "a b", "c&d")
        self.ctl("create", "tdigest", "tdigest")
        self.ctl("add", "tdigest", "1", "2", "3")
        self.ctl("create", "lsh", "lsh")
        self.ctl("index", "lsh", self.write("one", "some words"), self.write("two", "some words"))
        self.ctl("blocklist", "load", "list", "-", "--source", "feed", stdin="bad.example")

        def ask(name, question):
            answer = self.get(f"/v1/query?names={name}&{question}")
            return answer[question.split("=")[0].split(".")[0]]

        self.assertEqual(ask("bloom", "contains=a+b&contains=c%26d&contains=x")["present"],
                         [True, True, False])
        self.assertEqual(ask("countmin", "count=a%20b&span.last=5m")["estimates"], ["2"])
        self.assertEqual(ask("hll", "distinct")["estimate"], "2")
        self.assertEqual([row["text"] for row in ask("topk", "top.k=1")["rows"]], ["a b"])
        self.assertEqual(ask("minhash", "similarity.names=minhash")["jaccard"], 1)
        self.assertEqual(
            ask("tdigest", "distribution.quantiles=0.5&distribution.quantiles=1")["quantiles"],
            [2, 3])
        self.assertEqual(len(ask("lsh", "similar.document.text=some+words")["matches"]), 2)
        self.assertTrue(ask("lsh", "clusters")["clusters"][0]["texts"][0].endswith("one"))
        self.assertEqual(ask("list", "check=www.bad.example")["matches"][0]["source"], "feed")
        series = self.get("/v1/query", {"names": ["hll"], "distinct": {}, "by_slice": True})
        self.assertEqual(sum(int(one["items_added"]) for one in series["slices"]), 3)

        self.assertEqual(self.get("/v1/info?name=bloom")["sketch"]["fill"]["distinct_items"], "2")
        page = self.get("/v1/list?prefix=l&page_size=1&count")
        self.assertEqual((page["total"], page["next_page_token"]), ("2", "list"))
        self.assertEqual(self.get("/v1/sources?name=list")["blocked"], "1")
        self.assertEqual(len(self.get("/v1/rules?name=list&source=feed")["rules"]), 1)
        self.assertEqual(self.get("/v1/status")["kinds"]["hll"], "1")

    def test_characters_that_curl_does_not_encode(self):
        self.start()
        self.ctl("create", "bloom", "b")
        self.ctl("add", "b", "a|b[]")
        answer = self.get("/v1/query?names=b&contains=a|b[]&contains=a|b")
        self.assertEqual(answer["contains"]["present"], [True, False])

    def test_a_blocklists_counts_follow_it_and_not_its_name(self):
        self.start()
        self.ctl("blocklist", "load", "old", "-", "--source", "feed", stdin="bad.example")
        self.ctl("blocklist", "check", "old", "bad.example", "good.example")
        self.ctl("rename", "old", "new")
        self.ctl("create", "blocklist", "old")
        counts = [self.get(f"/v1/sources?name={name}") for name in ("old", "new")]
        self.assertEqual([(one["checked"], one["blocked"]) for one in counts],
                         [("0", "0"), ("2", "1")])

    def test_mistakes_name_their_cause(self):
        self.start()
        for status, words, path, body in [
                (404, "no sketch named", "/v1/query?names=none&distinct", None),
                (404, "/v1/list", "/v1/add", None),
                (400, "has only", "/v1/list?prefx=a", None),
                (400, "not a valid uint32", "/v1/list?page_size=many", None),
                (400, "one of OWN_RULES_BLOCKED", "/v1/rules?name=a&own=blocked", None),
                (400, "not UTF-8", "/v1/info?name=%ff", None),
                (400, "cannot go with", "/v1/query?names=a&distinct&top", None),
                (400, "percent-encode", "/v1/info?name=%zz", None),
                (400, "not a valid ListRequest", "/v1/list", b"{\xff"),
                (413, "1 MiB", "/v1/list", b" " * 2**21),
                (431, "16 KiB", "/v1/list?prefix=" + "a" * 20_000, None)]:
            answer = self.fetch(path, body)
            self.assertEqual(answer[0], status, path[:50])
            self.assertIn(words, answer[1])
        self.assertEqual(self.fetch("/v1/info?name=a", method="DELETE")[0], 405)
        self.assertEqual(self.fetch("/", method="HEAD"), (200, ""))

    def test_a_peek_does_not_keep_a_sketch_alive(self):
        self.start("--metrics-prefix", "*")
        self.ctl("create", "hll", "idle", "--idle-ttl", "1s")
        eventually(lambda: self.fetch("/metrics")
                   and self.fetch("/v1/query?names=idle&distinct&peek")[0] == 404, seconds=20)


class Access(ServerTest):
    def test_without_tokens_the_host_must_be_this_machine(self):
        self.start("--http-host", "Sketches.example")
        for host in ("localhost:1", "127.0.0.1", "[::1]:80", socket.gethostname(),
                     "sketches.EXAMPLE"):
            self.assertEqual(self.fetch("/v1/list", Host=host)[0], 200, host)
        for host in ("evil.example", "localhost.evil.example", "192.0.2.1", ""):
            for path in ("/", "/v1/list", "/metrics"):
                self.assertEqual(self.fetch(path, Host=host)[0], 403, host)
        self.assertEqual(self.fetch("/readyz", Host="evil.example"), (200, "ok\n"))

    def test_tokens_have_the_same_rights_as_over_grpc(self):
        self.start()
        for name in ("shop:a", "secret"):
            self.ctl("create", "hll", name)
        self.stop()
        self.start("--tokens", self.write("tokens", f"{READER} read *\n{SHOP} read shop:*\n"))
        for path, statuses in {"/healthz": [200, 200, 200], "/": [200, 200, 200],
                               "/v1/list": [401, 200, 200], "/metrics": [401, 403, 200],
                               "/v1/status": [401, 403, 200],
                               "/v1/query?names=shop:a&distinct": [401, 200, 200],
                               "/v1/query?names=shop:a&prefix=s&distinct": [401, 403, 200],
                               "/v1/info?name=secret": [401, 403, 200]}.items():
            self.assertEqual([self.fetch(path, Authorization=f"Bearer {token}", Host="a.example")[0]
                              for token in (ROOT, SHOP, READER)], statuses, path)
        page = self.get("/v1/list?count", Authorization=f"Bearer {SHOP}")
        self.assertEqual(([one["name"] for one in page["sketches"]], page["total"]),
                         (["shop:a"], "1"))

    def test_tls_and_client_certificates(self):
        key, pem = self.scratch / "key", self.scratch / "pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                        "-subj", "/CN=a", "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", key, "-out", pem], check=True, capture_output=True)
        self.start("--tls-cert", pem, "--tls-key", key, "--tls-client-ca", pem)
        context = ssl.create_default_context(cafile=pem)

        def status():
            connection = http.client.HTTPSConnection(self.http, context=context)
            self.addCleanup(connection.close)
            connection.request("GET", "/chart.min.js")
            return connection.getresponse().status

        self.assertRaises(OSError, self.fetch, "/v1/list")
        self.assertRaises(OSError, status)
        context.load_cert_chain(pem, key)
        self.assertEqual(status(), 200)

    def test_beyond_loopback_is_refused_without_both(self):
        refusal = subprocess.run(["sketchd", "--http", "0.0.0.0:0", "--data-dir", os.devnull],
                                 capture_output=True, text=True)
        self.assertIn("--http: beyond loopback", refusal.stderr)

    def test_silent_connections_make_way_and_then_time_out(self):
        self.launcher = ("prlimit", "--nofile=1024")
        self.start()
        host, port = self.http.split(":")
        silent = [self.enterContext(socket.create_connection((host, port), timeout=60))
                  for _ in range(300)]
        silent[-1].sendall(b"GET / HTTP/1.1\r\n")
        self.assertEqual(self.fetch("/healthz")[0], 200)
        self.assertEqual(silent[0].recv(1, socket.MSG_DONTWAIT), b"")
        self.assertEqual(silent[-1].recv(1), b"")
        self.stop()

    def test_it_is_alive_but_not_ready_during_recovery(self):
        self.start()
        self.stop()
        # The restore waits for someone to open the other end of this.
        os.mkfifo(self.scratch / "backup")
        _, log = self.spawn("sketchd", "--listen", self.address, "--http", self.http, "--data-dir",
                            self.scratch / "new", "--restore", self.scratch / "backup")
        eventually(lambda: "the page is at" in log.read_text())
        time.sleep(0.1)
        self.assertEqual([self.fetch(path)[0] for path in ("/healthz", "/readyz", "/v1/list")],
                         [200, 503, 503])
