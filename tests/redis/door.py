"""A server that speaks Redis's protocol."""

import re

from tests.support.server import ServerTest, free_port


class DoorTest(ServerTest):
    def setUp(self):
        super().setUp()
        # Reserved ports stay free while the server restarts.
        self.address, self.http, self.door = (f"127.0.0.1:{free_port()}" for _ in range(3))

    def start_with(self, *flags):
        super().start_with("--redis", self.door, *flags)
        self.door = re.search(r"speaking Redis's protocol on (\S+)", self.log.read_text())[1]

    def crash_and_restart(self):
        self.server.kill()
        self.server.wait()
        self.start()
