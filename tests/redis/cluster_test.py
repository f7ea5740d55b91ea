"""Any server of a cluster takes any command."""

from tests.redis.door import DoorTest, shown
from tests.support.nats import NatsTest
from tests.support.server import eventually


class Cluster(DoorTest, NatsTest):
    def join(self, held):
        self.address = self.http = self.door = "127.0.0.1:0"
        self.start_with("--nats", f"nats://127.0.0.1:{self.port}", "--nats-replicas=1",
                        "--partitions=2", "--hold", held)
        return self.connect()

    def test_commands_reach_their_partitions_and_a_transaction_stays_in_one(self):
        servers = [self.join(held) for held in ("0", "1", "none")]
        for server in servers:
            eventually(lambda: not server.call("DBSIZE").is_error)
        far = next(name for name in "bcdefghi" if shown(servers[0].call("RENAME", "a", name))
                   .startswith("CROSSSLOT"))
        for server in servers:
            self.check(f"""
                BF.MADD {{a}}b x y x -> [1, 1, 0]
                BF.EXISTS {{a}}b x -> 1
                CF.INSERTNX {{a}}c ITEMS x x -> [1, 0]
                CF.COUNT {{a}}c x -> 1
                CF.DEL {{a}}c x -> 1
                CMS.INITBYDIM {{a}}m 100 2 -> OK
                CMS.INCRBY {{a}}m x 2 y 3 -> [2, 3]
                CMS.MERGE {{a}}m 1 {{a}}m WEIGHTS 2 -> OK
                CMS.QUERY {{a}}m y -> [6]
                TOPK.RESERVE {{a}}t 1 -> OK
                TOPK.ADD {{a}}t b a -> [None, b]
                TOPK.QUERY {{a}}t a b -> [1, 0]
                TDIGEST.CREATE {{a}}d -> OK
                TDIGEST.ADD {{a}}d 1 2 -> OK
                TDIGEST.MAX {{a}}d -> 2
                PFADD a -> 1
                PFADD a x -> 1
                PFADD {far} y -> 1
                PFMERGE a {far} -> OK
                PFCOUNT a {far} -> 2
                PFADD {{a}}b x -> WRONGTYPE
                TOPK.ADD none x -> TopK: key does not exist
                COPY a {far} REPLACE -> CROSSSLOT
                MULTI -> OK
                PFADD a z -> QUEUED
                PFADD {far} z -> QUEUED
                EXEC -> CROSSSLOT
                MULTI -> OK
                PFADD a z -> QUEUED
                RENAME a {{a}}h -> QUEUED
                PFCOUNT {{a}}h -> QUEUED
                EXEC -> [1, OK, 3]
                DBSIZE -> 7
                FLUSHDB -> OK""", server)
            replies = server.pipeline([("PFADD", key, "x") for key in ("a", b"\xff", far)]
                                      + [("DEL", "a", far)])
            self.assertEqual([reply.type for reply in replies], [":", "-", ":", ":"])
