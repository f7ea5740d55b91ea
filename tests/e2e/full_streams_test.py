"""A cluster whose streams reach a limit that its operator set."""

import json
import socket
import subprocess

from tests.support.server import ServerTest, eventually, free_port


class FullStreams(ServerTest):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.spawn("nats-server", "--jetstream", "--store_dir", self.scratch,
                   "--addr", "127.0.0.1", "--port", str(self.port))
        self.address = f"127.0.0.1:{free_port()}"
        _, log = self.spawn("sketchd", "--nats", f"nats://127.0.0.1:{self.port}", "--partitions=1",
                            "--nats-replicas=1", "--listen", self.address, "--http=off")
        eventually(lambda: "listening on" in log.read_text())

    def ask_nats(self, subject, body=""):
        with socket.create_connection(("127.0.0.1", self.port)) as nats:
            nats.sendall(f"SUB reply 1\r\nPUB $JS.API.{subject} reply {len(body)}\r\n"
                         f"{body}\r\n".encode())
            with nats.makefile() as lines:
                return json.loads(next(line for line in lines if line.startswith("{")))

    def limit(self, stream, **limits):
        config = self.ask_nats(f"STREAM.INFO.{stream}")["config"] | limits
        self.assertNotIn("error", self.ask_nats(f"STREAM.UPDATE.{stream}", json.dumps(config)))

    def test_a_snapshot_frees_a_full_log(self):
        self.ctl("create", "countmin", "counts", "--error", "0.01")
        self.limit("sketchd-log-0", max_msgs=20)
        added = 0
        with self.assertRaises(subprocess.CalledProcessError):
            for added in range(20):
                self.ctl("--timeout", "2s", "add", "counts", "x")
        self.ctl("snapshot")
        self.ctl("add", "counts", "x")
        self.assertEqual(self.ctl("count", "counts", "x"), f"{added + 1}\tx\n")

    def test_a_snapshot_that_does_not_fit_leaves_nothing(self):
        self.limit("sketchd-snapshot-0", max_bytes=8_000_000)
        self.ctl("create", "bloom", "small", "--capacity", "1M")
        self.ctl("create", "bloom", "large", "--capacity", "10M")
        self.assertRaises(subprocess.CalledProcessError, self.ctl, "snapshot")
        self.assertEqual(self.ask_nats("STREAM.INFO.sketchd-snapshot-0")["state"]["bytes"], 0)
        self.ctl("delete", "large")
        self.ctl("snapshot")
