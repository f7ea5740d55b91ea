"""What the example in each language must do."""

import json
import os
import select
import socket
import subprocess
import tempfile
import unittest

from tests.support.server import ServerTest


def needs(is_installed, what):
    return unittest.skipUnless(is_installed or "SKETCHD_NO_SKIPS" in os.environ, f"needs {what}")


class Example:
    """Goes with ExampleTest. It is no TestCase itself, so that it runs only for a language."""

    def test_prints_the_top_words(self):
        self.start()
        self.check(self.launch(self.address))

    def test_a_write_counts_once_when_its_reply_is_lost_and_the_server_dies(self):
        self.start()
        with socket.create_server(("127.0.0.1", 0)) as proxy:
            proxy.settimeout(60)
            address = "{}:{}".format(*proxy.getsockname())
            example = self.launch(address)
            self.relay_until_written(proxy)
        self.server.kill()
        self.server.wait()
        self.address = address
        self.start()
        self.check(example)

    def test_a_refusal_is_reported_and_not_retried(self):
        self.start()
        self.ctl("create", "hll", "words")
        example = self.launch(self.address)
        self.assertIn('"words" exists', example.communicate(timeout=60)[1].replace("\\", ""))
        self.assertNotEqual(example.returncode, 0)
        methods = self.get("/v1/status")["methods"]
        self.assertEqual([one["calls"] for one in methods if one["method"] == "Add"], ["1"])


class ExampleTest(ServerTest):
    command = ()
    environment = {}
    # Two full batches and a part of a third.
    text = "The cat saw the other\ncat by the door other\n" * 200 + "the cat\n"
    words = 2002

    @classmethod
    def generate_stubs(cls, language, under=""):
        """Returns a new directory that has them."""
        directory = cls.enterClassContext(tempfile.TemporaryDirectory())
        subprocess.run(["examples/stubs.sh", language, f"{directory}/{under}"], check=True)
        return directory

    def launch(self, address):
        with self.write("input", self.text).open() as text:
            example = self.enterContext(subprocess.Popen(
                [*self.command, address], env=os.environ | self.environment, text=True,
                stdin=text, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(example.kill)
        return example

    def check(self, example):
        output, errors = example.communicate(timeout=60)
        self.assertEqual(example.returncode, 0, errors)
        self.assertEqual(self.words_added(), self.words)
        self.check_output(output)

    def check_output(self, output):
        self.assertEqual(output, "601 the\n401 cat\n400 other\n")

    def words_added(self):
        status, text = self.fetch("/v1/info?name=words")
        return 0 if status == 404 else int(json.loads(text)["sketch"]["items_added"])

    def relay_until_written(self, proxy):
        """Passes bytes both ways, and hangs up before the reply to the first add gets through."""
        host, port = self.address.split(":")
        with proxy.accept()[0] as client, socket.create_connection((host, port)) as server:
            other = {client: server, server: client}
            while True:
                ready = select.select(list(other), [], [], 60)[0]
                self.assertTrue(ready, "the example sent no add")
                data = ready[0].recv(65536)
                if self.words_added():
                    return
                self.assertTrue(data, "the connection ended before an add")
                other[ready[0]].sendall(data)
