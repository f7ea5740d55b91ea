"""A client of Safe Browsing v5, from the protocol's description, and a server for it to call."""

import base64
import collections
import hashlib
import http.client
import os
import types
import unittest.mock
import urllib.parse

from tests.support.server import ServerTest, eventually

ADMIN = "admin-0123456789abcdef0123456789abcdef"


def fields_of(message):
    """The values of a protobuf message, by the numbers of their fields."""
    fields, place = collections.defaultdict(list), 0

    def varint():
        nonlocal place
        value = shift = 0
        while True:
            value, shift, place = value | message[place] % 128 << shift, shift + 7, place + 1
            if message[place - 1] < 128:
                return value

    while place < len(message):
        key, value = varint(), varint()
        if key % 8 == 2:
            value, place = message[place:place + value], place + value
        fields[key // 8].append(value)
    return fields


def rice_decoded(messages):
    if not messages:
        return []
    (first,), (low_bits,), (count,), (data,) = (fields_of(messages[0])[n] for n in (1, 2, 3, 4))
    assert 3 <= low_bits <= 30
    bits = "".join(f"{byte:08b}"[::-1] for byte in data)
    numbers, place = [first], 0
    for _ in range(count):
        zero = bits.index("0", place)
        high, place = zero - place, zero + 1 + low_bits
        numbers.append(numbers[-1] + (high << low_bits) + int(bits[zero + 1:place][::-1], 2))
    return numbers


def hash_of(expression):
    return hashlib.sha256(expression.encode()).digest()


def prefixes_of(*expressions):
    return sorted({int.from_bytes(hash_of(expression)[:4]) for expression in expressions})


class Client:
    def __init__(self, test, key=None):
        self.test, self.key = test, key
        self.versions, self.lists = {}, {}

    def fetch(self, path, **parameters):
        """Returns the status and the body."""
        query = urllib.parse.urlencode(parameters | ({"key": self.key} if self.key else {}), True)
        connection = http.client.HTTPConnection(self.test.http, timeout=60)
        try:
            connection.request("GET", f"/v5/{path}?{query}")
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def get(self, path, **parameters):
        status, body = self.fetch(path, **parameters)
        self.test.assertEqual(status, 200, body)
        return body

    def update(self, name):
        versions = [base64.b64encode(version) for version in self.versions.values()]
        body = self.get("hashLists:batchGet", names=name, version=versions)
        update = fields_of(*fields_of(body)[1])
        is_partial = update[3] == [1]
        removed = set(rice_decoded(update[5]))
        kept = [prefix for place, prefix in enumerate(self.lists[name] if is_partial else [])
                if place not in removed]
        self.lists[name], (self.versions[name],) = sorted(kept + rice_decoded(update[4])), update[2]
        if update[4] or update[5]:
            joined = b"".join(prefix.to_bytes(4) for prefix in self.lists[name])
            self.test.assertEqual(update[7], [hashlib.sha256(joined).digest()])
        return types.SimpleNamespace(is_partial=is_partial, bytes=len(body))

    def search(self, *expressions):
        """Returns the types of threat of those that are listed."""
        hashes = {hash_of(expression): expression for expression in expressions}
        body = self.get("hashes:search", hashPrefixes=[
            base64.urlsafe_b64encode(one[:4]) for one in hashes])
        return {hashes[found[1][0]]: [fields_of(detail)[1][0] for detail in found[2]]
                for found in map(fields_of, fields_of(body)[1])}


class PublishingTest(ServerTest):
    def publish(self, *lists, reader=None, flags=()):
        """With a `reader`, that token may read the lists that are not private."""
        self.headers = {}
        if reader:
            flags = (*flags, "--tokens", self.write(
                "tokens", f"{ADMIN} admin *\n{reader} read phishing*\n{reader} read malware*\n"))
            self.enterContext(unittest.mock.patch.dict(os.environ, SKETCHD_TOKEN=ADMIN))
            self.headers = {"Authorization": f"Bearer {ADMIN}"}
        self.start(*(f"--safe-browsing={one}" for one in lists), *flags)
        eventually(lambda: self.fetch("/readyz")[0] == 200)

    def publication(self, name):
        """Waits until browsers get the list as it is."""
        def current():
            reply = self.get(f"/v1/sources?name={name}", **self.headers)
            return (all(one["version"] == reply["version"] for one in reply["publications"])
                    and reply["publications"][0])
        return eventually(current)

    def change(self, command, name, *arguments, stdin=None):
        self.ctl("blocklist", command, name, *arguments, stdin=stdin)
        return self.publication(name)

    def load(self, name, *lines, source="feed"):
        return self.change("load", name, "-", "--source", source, "--allow-shrink",
                           stdin="\n".join(lines))

    def calls(self, method):
        methods = self.get("/v1/status", **self.headers)["methods"]
        return sum(int(one["calls"]) for one in methods if one["method"] == method)
