"""Order, transactions, and what a connection may cost the server."""

import concurrent.futures
import contextlib
import socket
import subprocess

from tests.redis.door import DoorTest, shown
from tests.redis.resp import encode
from tests.support.server import eventually


class Connections(DoorTest):
    def last_words(self, sent):
        """Returns all that the server says before it closes the connection."""
        connection = self.connect()
        connection.socket.sendall(sent)
        return connection.input.read().decode()

    def test_commands_take_effect_in_order_however_their_bytes_arrive(self):
        self.start()
        commands = [("CMS.INITBYDIM", "m", 100, 2), ("CMS.INCRBY", "m", "\r\n", 2), ("MULTI",),
                    ("CMS.INCRBY", "m", "\r\n", "bad"), ("CMS.INCRBY", "m", "\r\n", 3), ("EXEC",),
                    ("DBSIZE",), ("CMS.QUERY", "m", "\r\n"), ("DEL", "m"), ("ECHO", "")]
        sent = b"".join(map(encode, commands)) + b"\r\nPING\n"
        for step in 1, 7, len(sent):
            connection = self.connect()
            connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start in range(0, len(sent), step):
                connection.socket.sendall(sent[start:start + step])
            self.assertRegex(" ".join(shown(connection.read()) for _ in range(11)),
                             r"^OK \[2] OK QUEUED QUEUED \[CMS: .*, \[5]] 1 \[5] 1  PONG$")

    def test_nothing_comes_between_the_commands_of_a_transaction(self):
        self.start()
        self.check("CMS.INITBYDIM a 100 2 -> OK\nCMS.INITBYDIM b 100 2 -> OK")

        def count_both(connection):
            return [connection.pipeline([
                ("MULTI",), ("CMS.INCRBY", "a", "x", 1), ("CMS.MERGE", "b", 1, "a"),
                ("CMS.QUERY", "b", "x"), ("EXEC",)])[-1].value for _ in range(50)]

        with concurrent.futures.ThreadPoolExecutor() as pool:
            replies = sum(pool.map(count_both, [self.connect() for _ in range(4)]), [])
        self.assertCountEqual([(shown(added), shown(asked)) for added, _, asked in replies],
                              [(f"[{count}]",) * 2 for count in range(1, 201)])

    def test_a_transaction_sees_whether_its_own_conditional_expiry_deleted_a_key(self):
        self.start()
        self.check("""
            TOPK.RESERVE k 1 -> OK
            MULTI -> OK
            EXPIRE k -1 XX -> QUEUED
            TOPK.ADD k x -> QUEUED
            EXPIRE k 900 -> QUEUED
            EXPIRE k -1 XX -> QUEUED
            PFADD k x -> QUEUED
            EXEC -> [0, [None], 1, 1, 1]""")

    def test_a_transaction_that_is_refused_or_abandoned_changes_nothing(self):
        self.start()
        self.check("""
            MULTI -> OK
            PFADD h x -> QUEUED
            KEYS * -> ERR 'keys' is not allowed inside a transaction
            EXEC -> EXECABORT
            MULTI -> OK
            EXEC -> []
            MULTI -> OK
            PFADD h x -> QUEUED
            QUIT -> OK""")
        replies = self.connect().pipeline(
            [("MULTI",), *[("BF.ADD", "h", "x" * (1 << 20))] * 33, ("EXEC",)])
        self.assertRegex(" ".join(map(shown, replies)), "at most 100,000 commands.*EXECABORT")
        replies = self.connect().pipeline([("MULTI",), *[("DEL", *"h" * 10_000)] * 11, ("EXEC",)])
        self.assertRegex(" ".join(map(shown, replies)), "commands or keys.*EXECABORT")
        self.check("EXISTS h -> 0")

    def test_a_pipeline_may_ask_for_more_than_a_batch_could_answer(self):
        self.start()
        connection = self.connect()
        connection.pipeline([("TOPK.RESERVE", "t", 1_000),
                             ("TOPK.ADD", "t", *(f"{item:1000}" for item in range(1_000)))])
        self.assertEqual([reply.type for reply in connection.pipeline([("TOPK.LIST", "t")] * 24)],
                         ["*"] * 24)

    def test_a_merge_creates_its_destination_whoever_deletes_it_meanwhile(self):
        self.start()

        def repeat(*command):
            connection = self.connect()
            return {connection.call(*command).type for _ in range(300)}

        with concurrent.futures.ThreadPoolExecutor() as pool:
            others = [pool.submit(repeat, *words) for words in (("DEL", "h"), ("PFADD", "h"))]
            self.assertEqual(repeat("PFMERGE", "h", "none"), {"+"})
        self.assertEqual([other.result() for other in others], [{":"}] * 2)

    def test_bad_bytes_get_an_error_after_the_replies_that_are_due(self):
        self.start()
        for sent, error in [(b"*x\r\n", "invalid multibulk length"),
                            (b"*3000000\r\n", "at most 2,000,016 words"),
                            (b"*1\r\n:1\r\n", "expected '\\$'"),
                            (b"*1\r\n$-1\r\n", "invalid bulk length"),
                            (b"*1\r\n$1\r\nab\r\n", "longer than it says"),
                            (b"*1\r\n$20000000\r\n" + b"x" * 20_000_000, "at most 16"),
                            (b"x" * 70_000, "at most 64"),
                            (b'BF.ADD b "x y"\r\n', "cannot have quotes")]:
            self.assertRegex(self.last_words(encode(["PFADD", "h"]) + sent),
                             f"^:[01]\r\n-ERR Protocol error: [^\r\n]*{error}[^\r\n]*\r\n$")

    def test_an_error_cannot_be_made_to_hold_a_reply(self):
        self.start()
        connection = self.connect()
        for command in ("a\r\n+OK",), ("PFADD", "a\r\n+OK"), ("PFADD", b"\xff"), ("PFADD", ""):
            self.assertEqual([reply.type for reply in connection.pipeline([command, ("ECHO", 1)])],
                             ["-", "$"])

    def test_a_web_page_cannot_send_commands(self):
        self.start()
        for start in b"POST / HTTP/1.1\r\n", b"PUT / HTTP/1.1\r\nhost: a.example\r\n":
            self.assertNotIn(":1", self.last_words(start + b"\r\nPFADD h x\r\n"))
        self.check("EXISTS h -> 0")

    def test_a_stranger_can_send_little(self):
        self.start("--tokens", self.write("tokens", "owner-0123456789x admin *\n"))
        self.assertRegex(self.last_words(b"*2\r\n$4\r\nAUTH\r\n$20000\r\n"), "^-NOAUTH")

    def test_it_needs_tls_and_a_token_beyond_loopback(self):
        refused = subprocess.run(["sketchd", "--redis", "0.0.0.0:0", "--data-dir", self.scratch],
                                 capture_output=True, text=True, timeout=60)
        self.assertRegex(refused.stderr, "--redis: beyond loopback")

    def test_a_client_that_never_reads_is_slowed_and_holds_up_nobody(self):
        self.start()
        deaf = self.connect()
        deaf.socket.settimeout(2)
        sent = 0
        with contextlib.suppress(TimeoutError):
            while sent < 200:
                deaf.socket.sendall(encode(["ECHO", b"x" * (1 << 20)]))
                sent += 1
        self.assertLess(sent, 200)
        self.check("PFADD h x -> 1")
        deaf.socket.settimeout(60)
        self.assertEqual([len(deaf.read().value) for _ in range(sent)], [1 << 20] * sent)
        self.stop()

    def test_a_server_with_too_much_under_way_refuses_large_commands_and_goes_on(self):
        self.start("--max-memory", "64M")
        large = ("DEL", *"h" * 10_000)
        asker, hoarders = self.connect(), []
        while len(hoarders) < 100 and not (reply := asker.call(*large)).is_error:
            hoarders.append(self.connect())
            hoarders[-1].pipeline([("MULTI",), *[("PFADD", "h", "x" * 50_000)] * 40])
        self.assertRegex(shown(reply), "try again shortly")
        self.check("PFADD h x -> 1", asker)
        for hoarder in hoarders:
            hoarder.close()
        eventually(lambda: not asker.call(*large).is_error)

    def test_a_client_that_leaves_early_has_its_commands_carried_out(self):
        self.start()
        hasty = self.connect()
        hasty.socket.sendall(b"".join(encode(["PFADD", "h", item]) for item in range(300)))
        hasty.close()
        watcher = self.connect()
        eventually(lambda: shown(watcher.call("PFCOUNT", "h")) == "300")
