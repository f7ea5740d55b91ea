"""A server that speaks Redis's protocol."""

import re

from tests.redis.resp import Connection
from tests.support.server import ServerTest, free_port


def shown(reply):
    if isinstance(reply.value, list):
        return f"[{', '.join(map(shown, reply.value))}]"
    return "None" if reply.value is None else reply.value.decode()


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

    def connect(self):
        connection = Connection(self.door)
        self.addCleanup(connection.close)
        return connection

    def check(self, script, connection=None):
        """Pipelines lines of `command -> reply`. An error need only start as the line says."""
        steps = [line.strip().split(" -> ") for line in script.strip().splitlines()]
        replies = (connection or self.connect()).pipeline([words.split() for words, _ in steps])
        for (words, expected), reply in zip(steps, replies):
            self.assertEqual(shown(reply)[:len(expected) if reply.is_error else None], expected,
                             f"{words} -> {reply}")
