"""What a comparison with Redis cannot show: our own commands, dumps, rights and restarts."""

import json
import pathlib
import re
import signal

from tests.redis.door import DoorTest
from tests.support.server import eventually

ROOT = pathlib.Path(__file__).parents[2]


class Commands(DoorTest):
    def test_each_family_answers_and_keeps_its_data_through_a_crash(self):
        self.start()
        self.check("""
            BF.MADD b x y x -> [1, 1, 0]
            CF.INSERT c ITEMS x x y -> [1, 1, 1]
            CF.ADDNX c y -> 0
            CF.DEL c y -> 1
            CMS.INITBYDIM m 2000 5 -> OK
            CMS.INCRBY m x 5 x 2 -> [5, 7]
            CMS.MERGE m 2 m m WEIGHTS 2 1 -> OK
            TOPK.RESERVE t 2 -> OK
            TOPK.INCRBY t x 3 y 2 z 9 -> [None, None, y]
            TDIGEST.CREATE d COMPRESSION 50 -> OK
            TDIGEST.ADD d 1 2 3 4 -> OK
            TDIGEST.MERGE e 1 d COMPRESSION 300 -> OK
            TDIGEST.RESET d -> OK
            PFADD h x y -> 1
            PFADD h y -> 0
            PFMERGE g h none -> OK
            EXPIREAT g 4102444800 -> 1
            EXPIRE g 5 GT -> 0
            COPY g copy -> 1
            EXPIRE h -1 -> 1""")
        self.crash_and_restart()
        self.check("""
            BF.MEXISTS b x z -> [1, 0]
            CF.COUNT c x -> 2
            CF.COUNT c y -> 0
            CMS.INFO m -> [width, 2000, depth, 5, count, 21, cell_size, 2]
            TOPK.LIST t WITHCOUNT -> [z, 9, x, 3]
            TOPK.QUERY t x y -> [1, 0]
            TDIGEST.MIN d -> nan
            TDIGEST.QUANTILE e 0.5 -> [3]
            TDIGEST.CDF e 2 -> [0.375]
            TDIGEST.REVRANK e 1 5 -> [3, -1]
            TDIGEST.BYREVRANK e 0 4 -> [4, -inf]
            TDIGEST.TRIMMED_MEAN e 0.25 1 -> 3
            PFCOUNT copy -> 2
            EXPIRETIME copy -> 4102444800
            EXISTS h g -> 1
            PFADD b x -> WRONGTYPE
            BF.RESERVE c 0.1 10 -> WRONGTYPE
            PFMERGE g b -> WRONGTYPE
            PFCOUNT g b -> WRONGTYPE
            BF.RESERVE b 0.01 100 -> ERR item exists
            BF.INSERT f CAPACITY 1 NONSCALING ITEMS x y z -> ERR non scaling filter is full
            BF.DEBUG b -> ERR unknown command 'BF.DEBUG': it is about Redis's own layouts
            BF.LOADCHUNK n 1 header -> ERR sketchd cannot load Redis's dumps
            CMS.MERGE m 2 m m WEIGHTS 1099511627776 3 -> OK
            CMS.QUERY m x -> [23089744183359]
            SET k v -> ERR unknown command 'SET'""")

    def test_the_doors_lead_to_the_same_sketches_and_count_their_calls(self):
        self.start("--max-memory", "20M")
        self.ctl("create", "bloom", "words", "--ignore-case", "--window", "1h")
        self.ctl("blocklist", "load", "bad", self.write("feed", "evil.example\n"))
        self.check("""
            BF.ADD words Whale -> 1
            COPY words more -> 1
            BF.EXISTS more WHALE -> 1
            COPY bad worse -> 1
            TYPE worse -> blocklist
            BLOCKLIST.CHECK worse www.evil.example good.example :: -> [blocked, clean, invalid]
            BLOCKLIST.CHECK none good.example -> ERR there is no sketch named "none"
            BF.RESERVE huge 0.001 100000000 -> OOM this needs
            SKETCHD.CALL Query { -> ERR not a valid QueryRequest""")
        self.assertEqual(self.ctl("contains", "words", "whale"), "true\twhale\n")
        answer = self.connect().call("SKETCHD.CALL", "query", json.dumps(
            {"names": ["words", "more"], "contains": {"texts": ["whale"]}, "by_slice": True}))
        self.assertEqual(json.loads(answer.value)["slices"][-1]["contains"]["present"], [True])
        self.assertIn('sketchd_items_total{method="Add",transport="redis"} 1',
                      self.fetch("/metrics")[1])

    def test_every_unary_method_can_be_called(self):
        self.start()
        protos = "".join(path.read_text() for path in ROOT.glob("proto/sketchd/v1/*.proto"))
        methods = re.findall(r"rpc (\w+)\(\w+\) returns \(\w+\)", protos)
        self.assertIn("GetStatus", methods)
        listed = self.connect().call("SKETCHD.CALL", "Export").value.decode()
        self.assertCountEqual(listed.partition("one of ")[2].split(", "), methods)

    def test_a_large_dump_is_of_one_moment_and_loads_over_any_connections(self):
        self.start()
        self.check("BF.INSERT big CAPACITY 10000000 ERROR 0.001 ITEMS early -> [1]")
        chunks, iterator = [], b"0"
        while not chunks or iterator != b"0":
            iterator, chunk = (part.value for part in
                               self.connect().call("BF.SCANDUMP", "big", iterator).value)
            chunks.append((iterator, chunk))
            self.connect().call("BF.ADD", "big", "late")
        self.assertEqual(len(chunks), 4)

        def load(*order):
            return [self.connect().call("BF.LOADCHUNK", "new", *chunks[i]).type for i in order]

        self.assertEqual(load(0, 2, 1), ["+", "-", "-"])
        self.assertEqual(load(0, 1, 2), ["+"] * 3)
        self.check("BF.MEXISTS new early late -> [1, 0]")
        self.assertEqual(load(0, 1, 2), ["+", "+", "-"])
        as_cuckoo = self.connect().pipeline([("CF.LOADCHUNK", "c", *one) for one in chunks[:3]])
        self.assertRegex(as_cuckoo[-1].value, b"^WRONGTYPE")

    def test_a_scan_gives_each_key_once_over_any_connections(self):
        self.start()
        keys = [f"{prefix}:{number}" for prefix in "ab" for number in range(1_200)]
        self.connect().pipeline([("PFADD", key) for key in keys])
        found, cursor = [], b"0"
        while not found or cursor != b"0":
            command = ("SCAN", cursor, "MATCH", "b:*[05]", "COUNT", 100)
            self.connect().call(*command)  # As if its reply had been lost.
            cursor, page = (part.value for part in self.connect().call(*command).value)
            found += [key.value.decode() for key in page]
        self.assertCountEqual(found, keys[1_200::5])
        self.check("""
            SCAN 12345 -> ERR invalid cursor
            KEYS [!a]:7 -> [a:7]
            KEYS [^a]:7 -> [b:7]
            DBSIZE -> 2400
            FLUSHALL -> OK
            KEYS * -> []""")

    def test_a_token_has_the_rights_that_it_has_over_grpc(self):
        tokens = self.write("tokens", "reader-0123456789 read shop:*\n"
                            "keeper-0123456789 admin shop:*\n"
                            "writer-0123456789 write shop:*\nowner-0123456789x admin *\n")
        self.start("--tokens", tokens)
        writer = self.connect()
        self.check("""
            PING -> NOAUTH
            HELLO 3 -> NOAUTH
            AUTH wrong -> WRONGPASS
            AUTH owner-0123456789x -> OK
            PFADD other x -> 1
            AUTH default reader-0123456789 -> OK
            PFADD shop:a x -> NOPERM
            PFCOUNT shop:a other -> NOPERM
            AUTH keeper-0123456789 -> OK
            PFADD shop:h -> 1
            DEL shop:h other -> NOPERM
            MULTI -> OK
            DEL shop:h -> QUEUED
            DEL other -> QUEUED
            EXEC -> EXECABORT Transaction discarded because of: NOPERM
            DEL shop:h -> 1
            AUTH writer-0123456789 -> OK
            TDIGEST.CREATE shop:d -> OK
            COPY shop:d shop:e -> 1
            TDIGEST.MERGE shop:d 1 shop:e -> OK
            COPY other shop:f -> NOPERM
            COPY shop:d shop:e REPLACE -> NOPERM
            TDIGEST.RESET shop:d -> NOPERM
            TDIGEST.MERGE shop:d 1 shop:e OVERRIDE -> NOPERM
            EXPIRE shop:d -1 -> NOPERM
            DEL shop:d -> NOPERM
            FLUSHDB -> NOPERM
            BF.SCANDUMP other 0 -> NOPERM
            SKETCHD.CALL Snapshot -> NOPERM
            KEYS * -> [shop:d, shop:e]""", writer)
        self.assertNotIn(b"used_memory", writer.call("INFO").value)
        tokens.write_text("owner-0123456789x admin *\n")
        self.server.send_signal(signal.SIGHUP)
        eventually(lambda: writer.call("PFCOUNT", "shop:a").value.startswith(b"NOAUTH"))

    def test_the_guide_names_every_command_and_its_examples_run(self):
        self.start()
        guide = (ROOT / "docs/redis.md").read_text()
        names = [name.value.decode().upper()
                 for name in self.connect().call("COMMAND", "LIST").value]
        self.assertEqual([name for name in names if not re.search(rf"`{name}[` ]", guide)], [])
        sessions = "".join(re.findall(r"```console\n(.*?)```", guide, re.DOTALL))
        port = self.door.split(":")[1]
        self.assertGreater(self.replay(sessions.replace("redis-cli", f"redis-cli -p {port}")), 3)
