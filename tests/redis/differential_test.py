"""Random commands, bad ones included, get the same replies from sketchd as from a real Redis.

SKETCHD_REDIS_PEER  HOST:PORT of a Redis with RedisBloom that is empty and has no other users
SKETCHD_REDIS_OURS  HOST:PORT of another such server, to use in place of a new sketchd
SKETCHD_SEED        the seed
SKETCHD_STEPS       how many commands to play in each protocol
"""

import contextlib
import os
import unittest

from tests.redis.commands import ITEMS, KEYS, LOADED_KEY, Command, Generator
from tests.redis.differences import essence, fields, is_known
from tests.redis.door import DoorTest
from tests.redis.resp import Connection, Reply

PEER = os.environ.get("SKETCHD_REDIS_PEER")
SEED = int(os.environ.get("SKETCHD_SEED", 1))
DEFAULT_STEPS = 10_000
STEPS = int(os.environ.get("SKETCHD_STEPS", DEFAULT_STEPS))
BATCHES_IN_A_ROUND = 20
MISMATCHES_SHOWN = 25
# With more observations, Redis rounds some ranks down, and soon it interpolates.
LARGEST_EXACT_DIGEST = 21
REFUSED_IN_MULTI = ("KEYS", "SCAN", "DBSIZE", "FLUSHDB", "FLUSHALL", "SCANDUMP", "LOADCHUNK")


def scan(server, command):
    """Follows the cursor, and returns all the keys as one reply."""
    name, _, *options = command.sent
    reply, keys = server.call(*command.sent), set()
    while not reply.is_error:
        cursor, page = reply.value
        keys.update(page.value)
        if cursor.value == b"0":
            return Reply(reply.type, [cursor, Reply(page.type, sorted(keys))])
        reply = server.call(name, cursor.value, *options)
    return reply


def dump_and_load(server, command):
    """Carries a filter over to another key in the server's own bytes, and asks that for items."""
    family, key = command.name[:2], command.words[1]
    reply = server.call(*command.sent)
    while not reply.is_error:
        cursor, chunk = reply.value
        if cursor == Reply(":", b"0"):
            return server.call(f"{family}.MEXISTS", LOADED_KEY, *ITEMS)
        reply = server.call(f"{family}.LOADCHUNK", LOADED_KEY, cursor.value, chunk.value)
        if reply != Reply("+", b"OK"):
            break
        reply = server.call(command.name, key, cursor.value)
    return reply


def play_singly(server, command):
    if command.name == "SCAN" and len(command.words) > 1:
        return scan(server, command)
    if command.name.endswith("SCANDUMP") and len(command.words) > 1:
        reply = dump_and_load(server, command)
        server.call("DEL", LOADED_KEY)
        return reply
    return server.call(*command.sent)


def with_guards(command):
    """Adds the commands that keep t-digests comparable."""
    if command.name not in ("TDIGEST.ADD", "TDIGEST.MERGE") or len(command.words) == 1:
        return [command]
    key = command.words[1]
    # Such a merge keeps the destination's expiry here, but not in Redis.
    keeps_expiry = command.name == "TDIGEST.MERGE" and "OVERRIDE" not in command.words
    return [Command(["PERSIST", key])] * keeps_expiry + [command, Command(["TDIGEST.INFO", key])]


def is_inexact_digest(command, reply):
    return command.name == "TDIGEST.INFO" and isinstance(reply.value, list) and any(
        name.value == b"Observations" and int(value.value) > LARGEST_EXACT_DIGEST
        for name, value in fields(reply))


def outline(reply):
    return reply.value.partition(b" ")[0] if reply.is_error else reply.type


class Match:
    """Plays rounds that start from nothing, and that end once the servers may have diverged."""

    def __init__(self, servers, seed):
        self.servers = servers
        self.random = Generator(seed)
        self.steps = 0
        self.succeeded = set()
        self.mismatches = {}  # The shortest story of each sort.

    def play_round(self):
        for server in self.servers:
            server.call("DEL", *KEYS, LOADED_KEY)
        history = []
        for how, command, theirs, ours in self.exchanges():
            self.steps += 1
            history.append((how, command, theirs))
            if essence(command, theirs) != essence(command, ours):
                if not is_known(command, theirs, ours):
                    return self.record(history, ours)
                if theirs.is_error != ours.is_error or command.name.startswith("CF."):
                    return
            if is_inexact_digest(command, theirs):
                return
            if not theirs.is_error and how != "queued":
                self.succeeded.add(command.name)

    def exchanges(self):
        """Yields how each command was sent, the command, Redis's reply and ours."""
        family = self.random.choice(self.random.families())
        yield from self.singly(self.random.opening(family))
        for _ in range(BATCHES_IN_A_ROUND):
            play = self.random.choice([self.singly, self.pipelined, self.in_transaction])
            yield from play([command for _ in range(self.random.randint(1, 6))
                             for command in with_guards(self.random.command(family))])

    def singly(self, commands):
        for command in commands:
            yield "alone", command, *(play_singly(server, command) for server in self.servers)

    def send(self, commands):
        return [server.pipeline([command.sent for command in commands]) for server in self.servers]

    def pipelined(self, commands):
        # A cursor can only be followed singly.
        commands = [command for command in commands if "SCAN" not in command.name]
        for exchange in zip(commands, *self.send(commands)):
            yield "pipelined", *exchange

    def in_transaction(self, commands):
        commands = [command for command in commands if not command.name.endswith(REFUSED_IN_MULTI)]
        ending = Command(["EXEC" if self.random.random() < 0.9 else "DISCARD"])
        sent = [Command(["MULTI"]), *commands, ending]
        *queued, (_, theirs, ours) = zip(sent, *self.send(sent))
        for exchange in queued:
            yield "queued", *exchange
        if theirs.type == ours.type == "*" and len(theirs.value) == len(ours.value or []):
            for exchange in zip(commands, theirs.value, ours.value):
                yield "executed", *exchange
        else:
            yield "queued", ending, theirs, ours

    def record(self, history, ours):
        how, command, theirs = history[-1]
        keys = set(command.keys or KEYS)
        story = [f"{'but ours':>11}  {ours}"]
        for earlier_how, earlier, reply in reversed(history):
            is_relevant = earlier.keys & keys or earlier.name.startswith("FLUSH")
            is_noise = reply == Reply("+", b"QUEUED") and how != "queued"
            if earlier is command or is_relevant and not is_noise:
                keys |= earlier.keys
                story.insert(0, f"{earlier_how:>11}  {earlier}  ->  {reply}")
        sort = (command.name, how == "queued", outline(theirs), outline(ours))
        self.mismatches[sort] = min(self.mismatches.get(sort, story), story, key=len)

    def report(self):
        stories = sorted(self.mismatches.values(), key=len)[:MISMATCHES_SHOWN]
        return "\n\n".join([f"{len(self.mismatches)} sorts of mismatch with SKETCHD_SEED={SEED}. "
                            "Each arrow leads to Redis's reply.", *map("\n".join, stories)])


@unittest.skipUnless(PEER, "needs a Redis in SKETCHD_REDIS_PEER")
class Differential(DoorTest):
    def connect(self, address, protocol):
        server = self.enterContext(contextlib.closing(Connection(address)))
        # FLUSHALL is among the commands, so every database counts.
        refusal = f"{address} is not empty, so it is left alone"
        self.assertEqual(server.call("DBSIZE"), Reply(":", b"0"), refusal)
        self.assertNotRegex(server.call("INFO", "keyspace").value, rb"keys=[1-9]", refusal)
        self.addCleanup(self.remove_keys, address)
        self.assertEqual(server.call("HELLO", protocol).type, {2: "*", 3: "%"}[protocol])
        return server

    def remove_keys(self, address):
        """It connects anew, since a failure may have left replies unread."""
        with contextlib.closing(Connection(address)) as server:
            server.call("DEL", *KEYS, LOADED_KEY)

    def compare(self, protocol):
        if not (ours := os.environ.get("SKETCHD_REDIS_OURS")):
            self.start()
        match = Match([self.connect(address, protocol) for address in (PEER, ours or self.door)],
                      f"{SEED} {protocol}")
        while match.steps < STEPS:
            match.play_round()
        if match.mismatches:
            self.fail(match.report())
        if STEPS >= DEFAULT_STEPS:
            tables = [*match.random.families(), match.random.general()]
            # A LOADCHUNK succeeds only as a part of playing a SCANDUMP.
            self.assertEqual({name for table in tables for name in table} - match.succeeded,
                             {"BF.LOADCHUNK", "CF.LOADCHUNK"})

    def test_resp2(self):
        self.compare(2)

    def test_resp3(self):
        self.compare(3)
