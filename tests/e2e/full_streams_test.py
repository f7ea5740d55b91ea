"""A cluster whose streams reach a limit that its operator set."""

import json
import subprocess

from tests.support.nats import NatsTest


class FullStreams(NatsTest):
    def setUp(self):
        super().setUp()
        self.relay = self.add_holder()

    def limit(self, stream, **limits):
        config = self.ask_nats(f"STREAM.INFO.{stream}")["config"] | limits
        self.assertNotIn("error", self.ask_nats(f"STREAM.UPDATE.{stream}", json.dumps(config)))

    def check_that_a_full_log_is_freed(self, snapshots):
        self.ctl("create", "countmin", "counts", "--error", "0.01")
        self.limit("sketchd-log-0", max_msgs=20)
        added = 0
        with self.assertRaises(subprocess.CalledProcessError):
            for added in range(20):
                self.ctl("--timeout", "2s", "add", "counts", "x")
        for _ in range(snapshots):
            self.ctl("snapshot")
        self.ctl("add", "counts", "x")
        self.assertEqual(self.ctl("count", "counts", "x"), f"{added + 1}\tx\n")

    def test_a_snapshot_frees_a_full_log(self):
        self.check_that_a_full_log_is_freed(snapshots=1)

    def test_a_snapshot_whose_writer_missed_its_success_frees_it_too(self):
        never_answered = self.relay.hold("CONSUMER.CREATE", "snapshot.0.head")
        self.check_that_a_full_log_is_freed(snapshots=2)
        self.assertTrue(never_answered.caught.is_set())

    def test_a_snapshot_that_does_not_fit_leaves_nothing(self):
        self.limit("sketchd-snapshot-0", max_bytes=8_000_000)
        self.ctl("create", "bloom", "small", "--capacity", "1M")
        self.ctl("create", "bloom", "large", "--capacity", "10M")
        self.assertRaises(subprocess.CalledProcessError, self.ctl, "snapshot")
        self.assertEqual(self.ask_nats("STREAM.INFO.sketchd-snapshot-0")["state"]["bytes"], 0)
        self.ctl("delete", "large")
        self.ctl("snapshot")
