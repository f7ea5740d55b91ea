"""Random commands, on so few items and such roomy sketches that every answer is exact."""

import dataclasses
import random
import shlex

# The last key starts each round as a sketch of another family.
KEYS = ["diff:a", "diff:b", "diff:ç d", "diff:other"]
LOADED_KEY = "diff:loaded"
PATTERNS = ["*", "diff:*", "diff:?", "*:[ab]", "diff:[^a]*", "diff:[a-c]", "diff:\\a", "none*"]
TYPES = [b"MBbloom--", b"MBbloomCF", b"CMSk-TYPE", b"TopK-TYPE", b"TDIS-TYPE", b"string", b"list"]
ITEMS = [b"ant", b"bee", b"cat", b"Cat", b"two words", b"\0\xff\r\n", b"", b"42"]
# A round is too short for multiples of these primes to meet, so top-K has no ties.
TOP_WEIGHTS = {b"ant": 101, b"bee": 103, b"cat": 107, b"\0\xff\r\n": 109}
# These have no ties either, because the first is always ahead.
TOP_ADDS = [b"twice", b"twice", b"once"]
TOP_ITEMS = [*TOP_WEIGHTS, b"twice", b"once", b"never"]
VALUES = [-8, -0.5, 0, 1, 2, 2.25, 3, 10, 1000000]
FRACTIONS = [0, 0.1, 0.25, 0.5, 0.75, 0.99, 1]
BAD_NUMBERS = ["abc", "", "-1", "0", "1.5", "+1", " 1", "1x", "nan", "inf", "1e400", "9" * 20]
BAD_WORD = "BOGUS"
YEAR_2096 = 4_000_000_000


@dataclasses.dataclass
class Command:
    words: list  # Items are bytes. Keys and keywords are strings.
    is_spoiled: bool = False
    is_lowercase: bool = False

    @property
    def name(self):
        return self.words[0]

    @property
    def keys(self):
        return set(self.words) & {*KEYS, LOADED_KEY}

    @property
    def sent(self):
        return [word.lower() if self.is_lowercase and isinstance(word, str) else word
                for word in self.words]

    def __str__(self):
        return shlex.join(repr(word)[2:-1] if isinstance(word, bytes) else str(word)
                          for word in self.sent)


class Generator(random.Random):
    """Each family is a table from a command's name to a function that draws its arguments."""

    def key(self):
        return self.choices(KEYS, weights=[6, 4, 2, 1])[0]

    def keys(self):
        return [self.key() for _ in range(self.randint(1, 3))]

    def some(self, choices):
        return self.choices(choices, k=self.randint(1, 4))

    def options(self, *options):
        """Returns the words of a few of the options, in any order."""
        return [word for option in self.sample(options, len(options)) if self.random() < 0.3
                for word in option]

    def only_key(self):
        return [self.key()]

    def key_and_item(self):
        return [self.key(), self.choice(ITEMS)]

    def key_and_some(self, choices):
        return lambda: [self.key(), *self.some(choices)]

    def bloom(self):
        def growth():
            return [["EXPANSION", self.choice([1, 2, 4])], ["NONSCALING"]]

        return {
            "BF.RESERVE": lambda: [self.key(), self.choice([0.001, 1e-6]), self.choice([500, 2000]),
                                   *self.options(*growth())],
            "BF.ADD": self.key_and_item,
            "BF.MADD": self.key_and_some(ITEMS),
            "BF.INSERT": lambda: [
                self.key(),
                *self.options(["CAPACITY", 700], ["ERROR", 0.001], ["NOCREATE"], *growth()),
                "ITEMS", *self.some(ITEMS)],
            "BF.EXISTS": self.key_and_item,
            "BF.MEXISTS": self.key_and_some(ITEMS),
            "BF.CARD": self.only_key,
            "BF.INFO": lambda: [self.key(), *self.options(
                [self.choice(["CAPACITY", "SIZE", "FILTERS", "ITEMS", "EXPANSION"])])],
            "BF.SCANDUMP": lambda: [self.key(), 0],
            "BF.LOADCHUNK": lambda: [self.key(), 1, b"not a dump"],
        }

    def cuckoo(self):
        def insert():
            return [self.key(), *self.options(["CAPACITY", 2000], ["NOCREATE"]),
                    "ITEMS", *self.some(ITEMS)]

        return {
            "CF.RESERVE": lambda: [self.key(), self.choice([1000, 4000]), *self.options(
                ["BUCKETSIZE", self.choice([2, 4])], ["MAXITERATIONS", 50], ["EXPANSION", 2])],
            "CF.ADD": self.key_and_item,
            "CF.ADDNX": self.key_and_item,
            "CF.INSERT": insert,
            "CF.INSERTNX": insert,
            "CF.EXISTS": self.key_and_item,
            "CF.MEXISTS": self.key_and_some(ITEMS),
            "CF.COUNT": self.key_and_item,
            "CF.DEL": self.key_and_item,
            "CF.INFO": self.only_key,
            "CF.SCANDUMP": lambda: [self.key(), 0],
            "CF.LOADCHUNK": lambda: [self.key(), 1, b"not a dump"],
        }

    def count_min(self):
        def merge():
            sources = self.keys()
            return [self.key(), len(sources), *sources,
                    *self.options(["WEIGHTS", *(self.randint(0, 3) for _ in sources)])]

        # Most have the same dimensions, so that most merges succeed.
        return {
            "CMS.INITBYDIM": lambda: [self.key(), self.choice([2000, 2000, 2000, 3000]), 7],
            "CMS.INITBYPROB": lambda: [self.key(), 0.001, 0.01],
            "CMS.INCRBY": lambda: [self.key(), *(word for item in self.some(ITEMS)
                                                 for word in (item, self.randint(0, 20)))],
            "CMS.QUERY": self.key_and_some(ITEMS),
            "CMS.MERGE": merge,
            "CMS.INFO": self.only_key,
        }

    def top_k(self):
        return {
            "TOPK.RESERVE": lambda: [self.key(), self.choice([1, 3, 10]),
                                     *self.choice([[], [1000, 5, 0.9]])],
            "TOPK.ADD": lambda: [self.key(), *TOP_ADDS],
            "TOPK.INCRBY": lambda: [self.key(), *(
                word for item in self.some(list(TOP_WEIGHTS))
                for word in (item, self.randint(1, 3) * TOP_WEIGHTS[item]))],
            "TOPK.QUERY": self.key_and_some(TOP_ITEMS),
            "TOPK.COUNT": self.key_and_some(TOP_ITEMS),
            "TOPK.LIST": lambda: [self.key(), *self.options(["WITHCOUNT"])],
            "TOPK.INFO": self.only_key,
        }

    def t_digest(self):
        def compression():
            return ["COMPRESSION", self.choice([100, 200, 1000])]

        def merge():
            sources = self.keys()
            return [self.key(), len(sources), *sources, *self.options(compression(), ["OVERRIDE"])]

        probes = [*VALUES, -100, 0.5, 5, 2000000]
        return {
            "TDIGEST.CREATE": lambda: [self.key(), *self.options(compression())],
            "TDIGEST.ADD": self.key_and_some(VALUES),
            "TDIGEST.MERGE": merge,
            "TDIGEST.RESET": self.only_key,
            "TDIGEST.MIN": self.only_key,
            "TDIGEST.MAX": self.only_key,
            "TDIGEST.QUANTILE": self.key_and_some(FRACTIONS),
            "TDIGEST.CDF": self.key_and_some(probes),
            "TDIGEST.RANK": self.key_and_some(probes),
            "TDIGEST.REVRANK": self.key_and_some(probes),
            "TDIGEST.BYRANK": self.key_and_some(range(10)),
            "TDIGEST.BYREVRANK": self.key_and_some(range(10)),
            "TDIGEST.TRIMMED_MEAN": lambda: [self.key(), *sorted(self.sample(FRACTIONS, 2))],
            "TDIGEST.INFO": self.only_key,
        }

    def hyperloglog(self):
        return {"PFADD": self.key_and_some(ITEMS), "PFCOUNT": self.keys, "PFMERGE": self.keys}

    def general(self):
        def expire(start, units_per_second):
            # Times lie far apart, so that GT and LT do not depend on the clock.
            return lambda: [
                self.key(), (start + 1000 * self.randint(1, 100_000)) * units_per_second
                if self.random() < 0.9 else self.choice([0, -5]),
                *self.options(*([self.choice(["NX", "XX", "GT", "LT"])] for _ in range(2)))]

        def two_keys():
            return [self.key(), self.key()]

        def flush():
            return self.options([self.choice(["SYNC", "ASYNC"])])

        return {
            **dict.fromkeys(["DEL", "UNLINK", "EXISTS"], self.keys),
            **dict.fromkeys(["TYPE", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME", "PERSIST"],
                            self.only_key),
            "EXPIRE": expire(0, 1),
            "PEXPIRE": expire(0, 1000),
            "EXPIREAT": expire(YEAR_2096, 1),
            "PEXPIREAT": expire(YEAR_2096, 1000),
            "RENAME": two_keys,
            "RENAMENX": two_keys,
            "COPY": lambda: [*two_keys(), *self.options(["REPLACE"], ["DB", 0])],
            "SCAN": lambda: [0, *self.options(["MATCH", self.choice(PATTERNS)],
                                              ["COUNT", self.choice([1, 100])],
                                              ["TYPE", self.choice(TYPES)])],
            "KEYS": lambda: [self.choice(PATTERNS)],
            "DBSIZE": list,
            "MEMORY": lambda: ["USAGE", self.key(), *self.options(["SAMPLES", 5])],
            "FLUSHDB": flush,
            "FLUSHALL": flush,
            "PING": lambda: self.options([self.choice(ITEMS)]),
            "ECHO": lambda: [self.choice(ITEMS)],
            "SELECT": lambda: [0],
        }

    def families(self):
        """The first command of each creates a sketch."""
        return [self.bloom(), self.cuckoo(), self.count_min(), self.top_k(), self.t_digest(),
                self.hyperloglog()]

    def opening(self, family):
        """Creates two sketches of the family, and one of any."""
        for key, table in [(KEYS[0], family), (KEYS[1], family),
                           (KEYS[-1], self.choice(self.families()))]:
            name, arguments = next(iter(table.items()))
            yield Command([name, key, *arguments()[1:]])

    def command(self, family):
        table = self.choices([family, self.general(), self.choice(self.families())], [14, 5, 1])[0]
        names = list(table)
        name = self.choices(names, [frequency(name) for name in names])[0]
        words = [name, *table[name]()]
        is_spoiled = self.random() < 0.15
        return Command(self.spoil(words) if is_spoiled else words, is_spoiled, self.random() < 0.1)

    def spoil(self, words):
        """Makes one change, which usually makes the command wrong."""
        ways = [words[:self.randint(1, len(words))]]
        if words[0] != "TOPK.ADD":  # There, one more item would make a tie.
            ways.append([*words, BAD_WORD])
        for at, word in enumerate(words[1:], 1):
            if words[0] == "SCAN" and at == 1:  # Redis takes some bad numbers for cursors.
                ways.append(["SCAN", BAD_WORD, *words[2:]])
            elif isinstance(word, int | float):
                bad = self.choice(BAD_NUMBERS)
                if (words[0], bad) != ("TOPK.INCRBY", "0"):  # Redis would put the item in its top.
                    ways.append([*words[:at], bad, *words[at + 1:]])
            elif isinstance(word, str) and word.isupper():
                ways.append([*words[:at], BAD_WORD, *words[at + 1:]])
        return self.choice(ways)


def frequency(name):
    """Sketches fill more often than they empty, and expire often enough to be asked about it."""
    if name in ("DEL", "UNLINK", "FLUSHDB", "FLUSHALL", "TDIGEST.RESET") or "CHUNK" in name:
        return 1
    return 8 if name.endswith(("ADD", "INCRBY", "EXPIRE", "TTL")) else 4
