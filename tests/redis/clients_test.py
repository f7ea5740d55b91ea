"""Redis's own clients work with their default options."""

import os
import subprocess

import redis

from tests.redis.door import DoorTest
from tests.redis.resp import encode

TOKEN = "token-" + "x" * 16
LONG_PIPELINE = 50_000
PATIENCE = 120  # In seconds. It only ends a test that hangs.


class ClientTest(DoorTest):
    def start(self, *flags):
        super().start(*flags)
        self.url = f"redis://{self.door}"

    def start_with_tls_and_a_token(self):
        key, self.certificate = self.scratch / "key", self.scratch / "certificate"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes",
                        "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=sketches.example",
                        "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", key, "-out", self.certificate], check=True, capture_output=True)
        self.start("--tls-cert", self.certificate, "--tls-key", key,
                   "--tokens", self.write("tokens", f"{TOKEN} admin *\n"))
        self.url = f"rediss://:{TOKEN}@{self.door}"

    def talk_to(self, *command, **options):
        process = self.enterContext(subprocess.Popen(
            ["timeout", str(PATIENCE), *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            text=True, **options))
        self.addCleanup(process.terminate)
        return process


class RedisCli(ClientTest):
    def cli(self, *arguments, **options):
        host, port = self.door.split(":")
        return self.talk_to("redis-cli", "-h", host, "-p", port, *arguments, **options)

    def run_cli(self, *arguments, stdin=""):
        process = self.cli(*arguments)
        printed, _ = process.communicate(stdin)
        self.assertEqual(process.returncode, 0, printed)
        return printed

    def check_session(self, session, *flags):
        """Each step is a command, and the words that it prints."""
        printed = self.run_cli(*flags, stdin="".join(f"{command}\n" for command, _ in session))
        self.assertEqual(printed.split(), " ".join(words for _, words in session).split())

    def test_commands(self):
        self.start()
        self.check_session([
            ("PING", "PONG"),
            ("BF.MADD seen a b a", "1 1 0"),
            ("CF.ADD live a", "1"), ("CF.DEL live a", "1"), ("CF.EXISTS live a", "0"),
            ("CMS.INITBYDIM hits 1000 5", "OK"), ("CMS.INCRBY hits a 3", "3"),
            ("TOPK.RESERVE top 2", "OK"), ("TOPK.ADD top a b b", ""),
            ("TOPK.LIST top WITHCOUNT", "b 2 a 1"),
            ("TDIGEST.CREATE times", "OK"), ("TDIGEST.ADD times 1 2.5 4", "OK"),
            ("TDIGEST.QUANTILE times 0.5 1", "2.5 4"),
            ("PFADD users a b", "1"), ("PFCOUNT users", "2"), ("EXPIRE users 1000", "1")])
        self.assertCountEqual(self.run_cli("--scan", "--pattern", "t*").split(), ["times", "top"])
        self.assertRegex(self.run_cli("BF.ADD", "users", "a"), "^WRONGTYPE")
        self.assertEqual(self.run_cli("-3", "BF.EXISTS", "seen", "a"), "(true)\n")

    def test_pipeline(self):
        self.start()
        self.run_cli("CMS.INITBYDIM", "hits", "1000", "5")
        commands = encode(["CMS.INCRBY", "hits", "a", 1]).decode() * LONG_PIPELINE
        printed = self.run_cli("--pipe", stdin=commands)
        self.assertIn(f"errors: 0, replies: {LONG_PIPELINE}", printed)
        self.check_session([("CMS.QUERY hits a", str(LONG_PIPELINE))])

    def test_transaction(self):
        self.start()
        self.check_session([
            ("MULTI", "OK"), ("BF.ADD seen a", "QUEUED"), ("BF.MEXISTS seen a b", "QUEUED"),
            ("EXEC", "1 1 0"),
            ("MULTI", "OK"), ("DEL seen", "QUEUED"), ("DISCARD", "OK"), ("EXISTS seen", "1")])

    def test_tls_and_a_token(self):
        self.start_with_tls_and_a_token()
        tls = ("--tls", "--cacert", self.certificate)
        self.assertRegex(self.run_cli(*tls, "BF.ADD", "seen", "a"), "^NOAUTH")
        self.check_session([("BF.ADD seen a", "1")], *tls, "--no-auth-warning", "-a", TOKEN)

    def test_restart(self):
        self.start()
        cli = self.cli(stderr=subprocess.DEVNULL)
        print("BF.ADD seen a", file=cli.stdin, flush=True)
        self.assertEqual(cli.stdout.readline(), "1\n")
        self.crash_and_restart()
        # It loses the command that finds the connection closed.
        printed, _ = cli.communicate("PING\nBF.MEXISTS seen a b\n")
        self.assertEqual(printed.split()[-2:], ["1", "0"])


class RedisPy(ClientTest):
    def connect(self, url=None, **options):
        client = redis.Redis.from_url(url or self.url, **options)
        self.addCleanup(client.connection_pool.disconnect)
        return client

    def test_commands(self):
        self.start()
        client = self.connect()
        self.assertTrue(client.ping())
        self.assertEqual(client.bf().madd("seen", "a", "b", "a"), [1, 1, 0])
        self.assertEqual(client.bf().info("seen").insertedNum, 2)
        self.assertEqual(client.cf().add("live", "a"), 1)
        self.assertEqual(client.cf().delete("live", "a"), 1)
        self.assertEqual(client.cf().exists("live", "a"), 0)
        client.cms().initbydim("hits", 1000, 5)
        self.assertEqual(client.cms().incrby("hits", ["a"], [3]), [3])
        client.topk().reserve("top", 2, 50, 4, 0.9)
        client.topk().add("top", "a", "b", "b")
        self.assertEqual(client.topk().list("top", withcount=True), ["b", 2, "a", 1])
        # This version's t-digest methods send a syntax that Redis has dropped.
        client.execute_command("TDIGEST.CREATE", "times")
        client.execute_command("TDIGEST.ADD", "times", 1, 2.5, 4)
        self.assertEqual(client.execute_command("TDIGEST.QUANTILE", "times", 0.5, 1),
                         [b"2.5", b"4"])
        self.assertEqual(client.pfadd("users", "a", "b"), 1)
        self.assertEqual(client.pfcount("users"), 2)
        self.assertTrue(client.expire("users", 1000))
        self.assertCountEqual(client.scan_iter("t*"), [b"times", b"top"])
        self.assertRaisesRegex(redis.ResponseError, "^WRONGTYPE", client.bf().add, "users", "a")

    def check_long_pipeline(self, **options):
        self.start()
        client = self.connect()
        client.execute_command("CMS.INITBYDIM", "hits", 1000, 5)
        pipeline = client.pipeline(**options)
        for _ in range(LONG_PIPELINE):
            pipeline.execute_command("CMS.INCRBY", "hits", "a", 1)
        replies = pipeline.execute()
        self.assertEqual(len(replies), LONG_PIPELINE)
        for count, reply in enumerate(replies, 1):
            self.assertEqual(reply, [count])

    def test_pipeline(self):
        self.check_long_pipeline(transaction=False)

    def test_the_default_pipeline_which_is_a_transaction(self):
        self.check_long_pipeline()

    def test_transaction(self):
        self.start()
        client = self.connect()
        added, refused, counted = (
            client.pipeline().pfadd("users", "a").execute_command("BF.ADD", "users", "a")
            .pfcount("users").execute(raise_on_error=False))
        self.assertEqual((added, counted), (1, 1))
        self.assertRegex(str(refused), "^WRONGTYPE")
        aborted = client.pipeline().delete("users").execute_command("NO.SUCH")
        self.assertRaisesRegex(redis.ResponseError, "unknown command", aborted.execute)
        self.assertEqual(client.exists("users"), 1)

    def test_tls_and_a_token(self):
        self.start_with_tls_and_a_token()
        trust = {"ssl_ca_certs": self.certificate}
        self.assertRaises(redis.AuthenticationError,
                          self.connect(f"rediss://{self.door}", **trust).pfadd, "users", "a")
        self.assertRaisesRegex(redis.ResponseError, "^WRONGPASS",
                               self.connect(f"rediss://:wrong@{self.door}", **trust).ping)
        self.assertEqual(self.connect(**trust).pfadd("users", "a"), 1)

    def test_restart(self):
        self.start()
        client = self.connect()
        self.assertEqual(client.bf().add("seen", "a"), 1)
        self.crash_and_restart()
        self.assertEqual(client.bf().mexists("seen", "a", "b"), [1, 0])


class JavaScript:
    """The scenarios and their assertions are in clients.js."""

    def node(self, scenario, **environment):
        return self.talk_to("node", "tests/redis/clients.js", self.library, scenario, self.url,
                            stderr=subprocess.PIPE, env=os.environ | environment)

    def check_success(self, process):
        _, errors = process.communicate()
        self.assertEqual(process.returncode, 0, errors)

    def test_commands(self):
        self.start()
        self.check_success(self.node("commands"))

    def test_pipeline(self):
        self.start()
        self.check_success(self.node("pipeline"))

    def test_transaction(self):
        self.start()
        self.check_success(self.node("transaction"))

    def test_tls_and_a_token(self):
        self.start_with_tls_and_a_token()
        self.check_success(self.node("commands", NODE_EXTRA_CA_CERTS=self.certificate))

    def test_restart(self):
        self.start()
        process = self.node("restart")
        if process.stdout.readline():
            self.crash_and_restart()
        self.check_success(process)


class NodeRedis(JavaScript, ClientTest):
    library = "redis"


class IoRedis(JavaScript, ClientTest):
    library = "ioredis"
