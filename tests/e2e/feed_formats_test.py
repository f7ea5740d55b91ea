"""Feeds of addresses, for resolvers, and from threat exchanges."""

import json
import subprocess

from tests.support.server import ServerTest


class FeedFormatsTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.start()

    def load(self, text):
        return self.ctl("blocklist", "load", "list", self.write("feed", text), "--allow-shrink")

    def expect(self, text, report, blocked, clean):
        """`report` has parts of what a load prints. The others are URLs, apart by spaces."""
        printed = self.load(text)
        for part in report:
            self.assertIn(part, printed)
        verdicts = ([("blocked", url) for url in blocked.split()]
                    + [("clean", url) for url in clean.split()])
        answers = self.ctl("blocklist", "check", "list", *(url for _, url in verdicts))
        self.assertEqual([tuple(row.split("\t")) for row in answers.splitlines()], verdicts)

    def expect_refusal(self, text, words):
        refusal = subprocess.run(["sketchctl", "--server", self.address, "blocklist", "load",
                                  "list", self.write("feed", text)], capture_output=True, text=True)
        self.assertNotEqual(refusal.returncode, 0)
        self.assertIn(words, refusal.stderr)

    def test_sets_of_addresses(self):
        self.expect("; Spamhaus DROP\n192.0.2.0/25 ; SBL1\n2001:db8::/32 ; SBL2\n; EOF\n",
                    ["2 accepted"], "192.0.2.127/x [2001:db8:1::1]", "192.0.2.128")
        self.expect("# firehol\n0.0.0.0/8\n192.0.2.1\n203.0.113.0/24\n224.0.0.0/3\n",
                    ["line 2: held back (private", "line 5: held back (wider than a /8)"],
                    "192.0.2.1 203.0.113.9", "192.0.2.2 224.0.0.1")
        self.expect("192.0.2.5 - 192.0.2.9\n192.0.2.20\t-\t192.0.2.21 a remark\n",
                    ["2 accepted"], "192.0.2.9 192.0.2.21", "192.0.2.10")
        self.expect("192.0.2.0/26;SBL1\n192.0.2.64/26# x\n192.0.2.128/26\u00a0; x\na.example\n",
                    ["4 accepted"], "192.0.2.1 192.0.2.65 192.0.2.129", "192.0.2.200")
        drop = '{"cidr":"192.0.2.0/25","sblid":"SBL1"}\n{"cidr":"203.0.113.0/24","sblid":"SBL2"}\n'
        self.expect(drop + '{"type":"metadata","records":2}\n', ["2 accepted"],
                    "192.0.2.1 203.0.113.1", "192.0.2.128")
        self.expect_refusal(drop, "cut short")
        self.expect_refusal(drop + '{"type":"metadata","records":2}\n' + drop, "cut short")

    def test_own_ranges(self):
        self.load("192.0.2.0/24\n")
        self.ctl("blocklist", "allow", "list", "192.0.2.64/26")
        self.ctl("blocklist", "add", "list", "192.0.2.70-192.0.2.72", "10.0.0.0/8")
        self.ctl("blocklist", "add", "list", "198.51.100.0/24", "--scope", "url")
        self.stop()
        self.start()
        self.assertEqual(
            self.ctl("blocklist", "check", "list", "192.0.2.1", "192.0.2.69", "192.0.2.70",
                     "10.1.1.1", "198.51.100.1").split()[::2],
            ["blocked", "allowed", "blocked", "blocked", "clean"])
        self.assertIn("allowed\trange\t192.0.2.64/26\n", self.ctl("blocklist", "rules", "list"))

    def test_dnsmasq(self):
        self.expect("""# a list
            cache-size=100
            address=/a.example/#
            address=/b.example/c.example/0.0.0.0 # two
            address=/b.example/::
            local=/d.example/
            server=/e.example/
            server=/ok.a.example/#
            address=/ads.ok.a.example/
            server=/forwarded.example/192.0.2.53
            address=/intranet.example/192.0.2.1
            address=/*.under.example/#
            host-record=host.example,0.0.0.0,::
            address=/both.example/#
            server=/both.example/192.0.2.53
            address=/x^$important/#
            """, ["line 2: unsupported", "line 5: duplicate (as on line 4)",
                  "line 10: unsupported (forwards", "line 11: unsupported (an address",
                  "line 14: held back (let through by line 15)", "line 16: invalid"],
            "a.example x.a.example b.example c.example d.example e.example x.ads.ok.a.example "
            "x.under.example host.example",
            "ok.a.example x.ok.a.example forwarded.example intranet.example under.example "
            "x.host.example both.example")
        self.expect("dhcp-host=a,b,192.0.2.1\n" * 120 + "address=/a.example/#\n"
                    "server=/b.example/192.0.2.53\nserver=/cut.example/",
                    ["1 accepted"], "a.example", "cut.example")

    def test_unbound(self):
        self.expect("""server:
            local-zone: "a.example." always_nxdomain
            local-zone: "ok.a.example" transparent
            local-zone: "b.example" redirect
            local-data: "b.example. 60 IN A 0.0.0.0"
            local-data: "search.example A 192.0.2.1"
            local-zone: "search.example" redirect
            local-zone: c.example static # a remark
            local-data: 'www.c.example A 192.0.2.1'
            local-data: "host.example A 127.0.0.1"
            local-zone: "logged.example" inform
            forward-zone:
              name: "forwarded.example"
            """, ["line 7: unsupported (an address", "line 11: unsupported (lets", "0 duplicate"],
            "x.a.example x.b.example c.example x.www.c.example host.example",
            "x.ok.a.example search.example www.c.example x.host.example logged.example "
            "forwarded.example")
        self.expect("""local-zone: "a.example" always_nxdomain
            local-data: "www.a.example A 192.0.2.4"
            local-zone: "b.example" always_transparent
            local-data: "x.b.example A 0.0.0.0"
            local-zone: "c.example" static local-zone: "d.example" static
            local-zone: "e.example" always_nx
            view:
              local-zone: "games.example" refuse
              local-zone: "a.example" transparent
            server:
              local-zone: "f.example" refuse
            """, ["2 accepted", "line 5: invalid", "line 6: invalid", "line 8: unsupported (in a"],
            "www.a.example f.example", "x.b.example games.example")

    def test_rpz(self):
        zone = """$TTL 300
@ IN SOA localhost. root.localhost. ( ; a remark
    1 3600 600 86400 300 )
  NS localhost.
host.example CNAME .
domain.example 60 IN CNAME *.
*.domain.example CNAME rpz-drop.
*.under.example A 0.0.0.0
ok.domain.example CNAME rpz-passthru.
*.open.domain.example CNAME rpz-passthru.
bad.open.domain.example CNAME .
passed.example CNAME rpz-passthru.
search.example CNAME safe.search.example.
ns.example.rpz-nsdname CNAME .
24.0.2.0.192.rpz-ip CNAME .
29.0.2.0.192.rpz-ip CNAME rpz-passthru.
32.1.2.0.192.rpz-ip CNAME .
24.0.113.0.203.rpz-ip CNAME rpz-passthru.
48.zz.db8.2001.rpz-ip CNAME .
"""
        self.expect(zone, ["line 12: unsupported (lets", "line 13: unsupported (sends",
                           "line 14: unsupported", "line 18: unsupported",
                           "0 duplicate", "0 invalid"],
                    "host.example domain.example x.domain.example x.under.example "
                    "x.ok.domain.example open.domain.example bad.open.domain.example 192.0.2.8 "
                    "192.0.2.1 [2001:db8::1]",
                    "x.host.example under.example ok.domain.example x.open.domain.example "
                    "passed.example search.example ns.example 192.0.2.7")
        self.expect("rpz.example. 60 IN SOA a. b. 1 1 1 1 1\na.example.rpz.example. 60 IN CNAME .\n"
                    "$ORIGIN example.rpz.example.\nb CNAME .\n",
                    ["2 accepted"], "a.example b.example", "a.example.rpz.example")
        self.expect_refusal(zone[:60], "cut short")

    def test_only_indicators_of_places_count(self):
        def attribute(kind, value, **more):
            return {"type": kind, "value": value, "to_ids": True} | more

        event = {"Event": {
            "Attribute": [attribute("url", "http://a.example/x"), attribute("md5", "0" * 32),
                          attribute("link", "https://report.example/"),
                          attribute("domain", "context.example", to_ids=False),
                          attribute("domain", "deleted.example", deleted=True),
                          attribute("domain|ip", "b.example|192.0.2.9")],
            "Object": [{"Attribute": [attribute("hostname", "c.example"),
                                      attribute("ip-dst|port", "192.0.2.1|443"),
                                      attribute("ip-src", "203.0.113.0/24")]}],
            "ShadowAttribute": [attribute("domain", "proposed.example")]}}
        for export in event, {"response": [event]}, [event]:
            self.expect(json.dumps(export, indent=1), ["5 accepted", "3 unsupported"],
                        "a.example/x x.b.example c.example 192.0.2.1 203.0.113.1",
                        "a.example report.example context.example deleted.example 192.0.2.9 "
                        "x.c.example proposed.example")

        rows = [("192.0.2.1:443", "ip:port"), ("a.example", "domain"), ("0" * 32, "md5_hash")]
        for export in (
                "# ThreatFox\n# \"ioc_id\",\"ioc_value\",\"ioc_type\",\"reference\"\n" + "".join(
                    f'"1", "{value}", "{kind}", "https://report.example/"\n'
                    for value, kind in rows),
                json.dumps({value: [{"ioc_value": value, "ioc_type": kind}]
                            for value, kind in rows}),
                json.dumps({"query_status": "ok",
                            "data": [{"ioc": value, "ioc_type": kind} for value, kind in rows]}),
                'ioc_value,ioc_type\n" ""192.0.2.1:1"""," ""ip:port"""\na.example,Domain\n0,md5\n',
                "uuid,type,value,to_ids,deleted\n1,ip-dst,192.0.2.1,1,0\n2,domain,a.example,1,0\n"
                "3,domain,report.example,0,0\n4,domain,report.example,1,1\n"):
            self.expect(export, ["2 accepted", "1 unsupported"], "192.0.2.1 a.example",
                        "report.example")
        self.expect_refusal('{"query_status": "no_result", "data": "none"}', "error message")
