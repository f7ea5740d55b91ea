"""Which replies count as the same, and where sketchd is meant to differ from Redis.

The generator keeps clear of the other differences that docs/redis.md lists.
"""

import re

from tests.redis.commands import BAD_WORD
from tests.redis.resp import Reply

CLOCK_SLACK = {"TTL": 60, "EXPIRETIME": 60, "PTTL": 60_000, "PEXPIRETIME": 60_000}
# The other fields of *.INFO tell of a server's own layout, so only their types are compared.
SHARED_FIELDS = {
    "BF.INFO": [b"Capacity", b"Number of items inserted"],
    "CF.INFO": [b"Number of items inserted"],
    "CMS.INFO": [b"width", b"depth", b"count"],
    "TOPK.INFO": [b"k"],
    "TDIGEST.INFO": [b"Compression", b"Observations"],
}


def fields(reply):
    return zip(reply.value[::2], reply.value[1::2])


def essence(command, reply):
    """Returns the part of a reply that both servers must share."""
    if reply.is_error:
        return Reply("-", reply.value.partition(b" ")[0])
    if command.name == "MEMORY" and reply.type == ":":
        return reply.type
    if command.name.startswith("TDIGEST.") and reply.type in "$," and reply.value != b"nan":
        return Reply(reply.type, float(reply.value))  # One number has several spellings.
    if not isinstance(reply.value, list):
        return reply
    if command.name == "KEYS":
        return Reply(reply.type, sorted(reply.value))
    if command.name == "BF.INFO" and len(reply.value) == 1:  # RESP2 leaves out a lone field's name.
        is_shared = command.words[-1] in ("CAPACITY", "ITEMS")
        return reply if is_shared else Reply(reply.type, [reply.value[0].type])
    if shared := SHARED_FIELDS.get(command.name):
        return Reply(reply.type, [(name, value if name.value in shared else value.type)
                                  for name, value in fields(reply)])
    return Reply(reply.type, [essence(command, part) for part in reply.value])


def are_near(theirs, ours, slack):
    """Negative numbers are codes, so they must be equal."""
    if theirs.type == ours.type == "*" and len(theirs.value) == len(ours.value or []):
        return all(are_near(*pair, slack) for pair in zip(theirs.value, ours.value))
    if theirs.type == ours.type == ":" and min(int(theirs.value), int(ours.value)) >= 0:
        return abs(int(theirs.value) - int(ours.value)) <= slack
    return theirs == ours


def says(reply, pattern):
    return re.search(pattern, repr(reply))


# Each row has a reason, and a test of a command, Redis's reply and ours.
KNOWN = {
    "The servers read their clocks at different moments.":
        lambda command, theirs, ours: command.name in CLOCK_SLACK
        and are_near(theirs, ours, CLOCK_SLACK[command.name]),
    "Redis's floating point can fall just off a half, which moves a rank by one.":
        lambda command, theirs, ours: command.name in ("TDIGEST.RANK", "TDIGEST.REVRANK")
        and are_near(theirs, ours, 1),
    "We check the arguments before the key, and this command is wrong in both.":
        lambda command, theirs, ours: command.is_spoiled and ours.is_error
        and says(theirs, r"^-(WRONGTYPE|ERR not found|.*key (does not exist|already exists))"),
    "Dumps hold each server's own bytes, so each finds its own fault with other bytes.":
        lambda command, theirs, ours: command.name.endswith("LOADCHUNK")
        and theirs.is_error and ours.is_error,
    "We check that all of a merge's keys are of one kind before we compare their sizes.":
        lambda command, theirs, ours: says(theirs, "^-CMS: width/depth")
        and says(ours, "^-WRONGTYPE"),
    "We refuse unknown options that Redis ignores.":
        lambda command, theirs, ours: BAD_WORD in command.words and ours.is_error
        and command.name in ("BF.RESERVE", "CF.RESERVE", "TDIGEST.MERGE")
        and says(theirs, r"^(\+OK|-WRONGTYPE|-ERR item exists)"),
    "We refuse negative Count-Min increments and weights.":
        lambda command, theirs, ours: command.name in ("CMS.INCRBY", "CMS.MERGE")
        and "-1" in command.words and ours.is_error and not theirs.is_error,
    "A bad top-K increment refuses the whole command, where Redis adds those before it.":
        lambda command, theirs, ours: ours.is_error and says(theirs, "-TopK: increment"),
    "Redis fills a fixed cuckoo filter with fewer repeats of an item, and adds those that fit.":
        lambda command, theirs, ours: command.name in ("CF.ADD", "CF.INSERT")
        and says(theirs, "-Filter is full|:-1|#f"),
    "We copy every kind of sketch, and Redis only a HyperLogLog.":
        lambda command, theirs, ours: says(theirs, "not supported for this module key")
        and ours == Reply(":", b"1"),
}


def is_known(command, theirs, ours):
    return any(applies(command, theirs, ours) for applies in KNOWN.values())
