"""The real programs, from PATH, for tests in Python."""

import http.client
import json
import os
import pathlib
import re
import socket
import subprocess
import tempfile
import time
import unittest


def eventually(condition, seconds=60):
    """Returns the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


RESERVED = []


def free_port():
    """It stays bound, though not listening, so that nothing takes it before its server."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    RESERVED.append(holder)
    return holder.getsockname()[1]


class ServerTest(unittest.TestCase):
    def setUp(self):
        self.scratch = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.address = self.http = "127.0.0.1:0"
        self.launcher = ()  # A command that sketchd is started through.

    def spawn(self, *command):
        """Returns the process, and the file that has its messages."""
        log = pathlib.Path(tempfile.mkdtemp(dir=self.scratch)) / "log"
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, log

    def start(self, *flags):
        """Starts sketchd, on the same ports and data as before."""
        self.start_with("--data-dir", self.scratch / "data", *flags)

    def start_with(self, *flags):
        """The same without a data directory. Its messages are in `self.log`."""
        self.server, log = self.spawn(*self.launcher, "sketchd", "--listen", self.address,
                                      "--http", self.http, *flags)
        self.log = log
        self.addCleanup(lambda: self.assertIsNone(
            re.search("Sanitizer|runtime error", log.read_text()), log.read_text()))
        eventually(lambda: self.server.poll() is not None or "listening on" in log.read_text())
        self.assertIsNone(self.server.poll(), log.read_text())
        self.address = re.search(r"listening on (\S+)", log.read_text())[1]
        self.http = re.search(r"://(\S+)/", log.read_text())[1]

    def stop(self):
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)

    def write(self, name, text):
        (self.scratch / name).write_text(text)
        return self.scratch / name

    def ctl(self, *arguments, stdin=None, server=None):
        return subprocess.run(["sketchctl", "--server", server or self.address, *arguments],
                              input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout

    def replay(self, session):
        """Runs each `$ command`, and compares what it prints with any lines under it."""
        steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
        for command, shown in steps:
            printed = subprocess.check_output(command, shell=True, text=True,
                                              env=os.environ | {"SKETCHD_SERVER": self.address})
            if shown:
                self.assertEqual(printed, shown, command)
        return len(steps)

    def fetch(self, path, body=None, method=None, address=None, **headers):
        """Returns the status and the body."""
        connection = http.client.HTTPConnection(address or self.http, timeout=60)
        try:
            connection.request(method or ("POST" if body else "GET"), path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def get(self, path, body=None, **options):
        status, text = self.fetch(path, body and json.dumps(body), **options)
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def add_awkward_items(self, name):
        self.ctl("create", "topk", name)
        self.ctl("add", name, "<img src=x onerror=alert(1)>", 'a"b\\', "a\nb", "a\\nb", b"\xff")
