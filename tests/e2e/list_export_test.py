import itertools
import random
import socket
import subprocess

from tests.support.server import ServerTest, eventually, free_port

NAMES = [".".join(labels) + ".example"
         for depth in (1, 2, 3) for labels in itertools.product("ab", repeat=depth)]
ADDRESSES = [f"192.0.2.{number}" for number in range(8)]
PATHS = ["/", "/kit", "/kit/", "/kit/x", "/kit/x?q", "/other"]
HOSTS = NAMES + [f"other.{name}" for name in NAMES]
URLS = [host + path for host in HOSTS + ADDRESSES for path in PATHS]


def closed_hosts(blocked, hosts):
    return {host for host in hosts if all(host + path in blocked for path in PATHS)}


def random_rule(rng):
    """In Adblock's syntax, and as `blocklist add` takes it."""
    name, first = rng.choice(NAMES), rng.randrange(6)
    return rng.choice([
        (f"||{name}^", name, "domain"), (f"||{name}^", name, "domain"),
        (f"|http://{name}^", name, "host"), (f"||{name}/kit^", f"{name}/kit/", "dir"),
        (f"|http://{name}/kit/x|", name + rng.choice(PATHS), "url"),
        *[(f"192.0.2.{first}-192.0.2.{first + size}",) * 2 + ("range",) for size in (1, 2, 4)],
        (f"||{ADDRESSES[first]}^", f"{ADDRESSES[first]}/kit", "url")])


class ListExportTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.start()

    def export(self, name, form):
        """Returns the text and the report."""
        result = subprocess.run(["sketchctl", "--server", self.address, "blocklist", "export", name,
                                 "--format", form], capture_output=True, text=True, check=True)
        return result.stdout, result.stderr

    def blocked_by(self, name):
        rows = self.ctl("blocklist", "check", name, stdin="\n".join(URLS)).splitlines()
        return {row.split("\t")[1] for row in rows if row.startswith("blocked")}

    def blocked_by_dnsmasq(self, text):
        port = free_port()
        server, log = self.spawn(
            "/usr/sbin/dnsmasq", "--no-daemon", "--no-resolv", "--no-hosts", "--bind-interfaces",
            "--listen-address=127.0.0.1", f"--port={port}",
            f"--conf-file={self.write('dnsmasq.conf', text)}")
        eventually(lambda: "started" in log.read_text() or server.poll() is not None)

        def is_blocked(host):
            name = b"".join(bytes([len(label)]) + label.encode() for label in host.split("."))
            with socket.socket(type=socket.SOCK_DGRAM) as client:
                client.settimeout(60)
                client.sendto(b"id\1\0\0\1" + bytes(6) + name + b"\0\0\1\0\1", ("127.0.0.1", port))
                # With nowhere to forward to, it refuses what it does not block.
                return client.recv(512)[3] % 16 == 0
        return set(filter(is_blocked, HOSTS))

    def test_each_format_says_what_it_can_and_counts_the_rest(self):
        self.ctl("blocklist", "load", "list", self.write("feed", "\n".join([
            "domain.example", "page.example/x", "192.0.2.0/29", "github.com", "allowed.example/x",
            "8.0.0.0.10.rpz-ip", "|http://host.example^"])))
        self.ctl("blocklist", "allow", "list", "allowed.example", "ok.domain.example", "192.0.2.1")
        for form, lines, report in [
                ("hosts", "0.0.0.0 domain.example\n0.0.0.0 host.example\n",
                 "1 domains written without their subdomains"),
                ("dnsmasq", "address=/domain.example/#\nhost-record=host.example,0.0.0.0,::\n"
                 "server=/ok.domain.example/#\n",
                 "1 rules left out, since the format cannot name a page"),
                ("rpz", "domain.example CNAME .\n*.domain.example CNAME .\nhost.example CNAME .\n"
                 "ok.domain.example CNAME rpz-passthru.\n*.ok.domain.example CNAME rpz-passthru.\n",
                 "1 rules left out, since the format cannot hold their text"),
                ("adblock", None, "1 rules widened to any letter case"),
                ("list",
                 "192.0.2.0/32\n192.0.2.2-192.0.2.7\n8.0.0.0.10.rpz-ip\nhttp://page.example/x\n",
                 "1 rules left out, since the format cannot allow a part")]:
            text, printed = self.export("list", form)
            self.assertIn(report, printed)
            if lines:
                self.assertEqual(text.split("\n", 3 if form == "rpz" else 1)[-1], lines)

    def test_no_format_blocks_more_than_the_list_and_resolvers_block_no_less(self):
        rng = random.Random(3)
        for turn in range(8):
            name = f"list-{turn}"
            for source in "one", "two":
                lines = [rng.choice(["", "", "@@"]) + random_rule(rng)[0] for _ in range(6)]
                self.ctl("blocklist", "load", name, self.write(source, "\n".join(lines)),
                         "--format", "adblock")
            for command in "add", "add", "add", "allow", "allow":
                _, rule, scope = random_rule(rng)
                self.ctl("blocklist", command, name, rule, "--scope", scope)
            blocked = self.blocked_by(name)
            closed = closed_hosts(blocked, HOSTS)

            for form in "hosts", "dnsmasq", "rpz", "adblock", "list":
                with self.subTest(turn=turn, form=form):
                    text, _ = self.export(name, form)
                    self.ctl("blocklist", "load", "copy", self.write("copy", text),
                             "--allow-shrink", "--format", form)
                    copied = self.blocked_by("copy")
                    self.assertEqual(copied - blocked, set())
                    if form in ("dnsmasq", "rpz"):
                        self.assertEqual({url.split("/")[0] for url in copied}, closed)
                    if form == "list":
                        self.assertEqual(closed_hosts(copied, ADDRESSES),
                                         closed_hosts(blocked, ADDRESSES))
                    if form == "dnsmasq":
                        self.assertEqual(self.blocked_by_dnsmasq(text), closed)
                    if form == "rpz":
                        subprocess.run(["named-checkzone", "-q", "rpz.example",
                                        self.scratch / "copy"], check=True)
