"""A client that keeps the type of every reply."""

import socket
import typing


class Reply(typing.NamedTuple):
    type: str  # The first byte on the wire.
    value: bytes | list | None  # A map is a list of its keys and values in turn.

    @property
    def is_error(self):
        return self.type == "-"

    def __repr__(self):
        if isinstance(self.value, bytes):
            return self.type + repr(self.value)[2:-1]
        return f"{self.type}{self.value}"


def encode(words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


class Connection:
    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self.socket = socket.create_connection((host, port), timeout=60)
        self.input = self.socket.makefile("rb")

    def close(self):
        self.input.close()
        self.socket.close()

    def call(self, *words):
        return self.pipeline([words])[0]

    def pipeline(self, commands):
        self.socket.sendall(b"".join(map(encode, commands)))
        return [self.read() for _ in commands]

    def read(self):
        line = self.input.readline()
        assert line.endswith(b"\r\n"), f"the reply broke off at {line}"
        kind, rest = chr(line[0]), line[1:-2]
        if kind in "+-:,#_":
            return Reply(kind, rest)
        assert kind in "$=*~%", f"{line} is not a reply"
        length = int(rest)
        if length == -1:
            return Reply(kind, None)
        if kind in "$=":
            text = self.input.read(length)
            assert self.input.read(2) == b"\r\n", f"{text} has the wrong length"
            return Reply(kind, text)
        return Reply(kind, [self.read() for _ in range(2 * length if kind == "%" else length)])
