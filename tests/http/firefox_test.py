"""A real Firefox takes its Safe Browsing lists from sketchd."""

import http.server
import json
import pathlib
import re
import threading

from tests.support.firefox import Firefox, offline_preferences
from tests.support.safe_browsing import Client, PublishingTest

TOKEN = "browsers+0123456789abcdef0123456789"
PHISHING, MALWARE = "blocked deceptiveBlocked", "blocked malwareBlocked"


class Site(http.server.BaseHTTPRequestHandler):
    """Every page of every host."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(b"<title>open</title>")

    def log_message(self, *_):
        pass


class FirefoxTest(PublishingTest):
    def documented_preferences(self):
        """Those of the policy file in the docs, pointed at this test's server."""
        page = pathlib.Path("docs/safe-browsing.md").read_text()
        policy = re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]
        policy = policy.replace("https://sketchd.example:7465", f"http://{self.http}")
        preferences = json.loads(policy.replace("TOKEN", TOKEN))["policies"]["Preferences"]
        return {name: setting["Value"] for name, setting in preferences.items()}

    def test_it_blocks_what_is_listed_and_follows_changes(self):
        self.publish("se-4b=phishing", "mw-4b=malware", reader=TOKEN)
        self.load("phishing", "bad.example", "old.example", "files.example/kit/",
                  "files.example/a%3Fb.html?id=1", "deep.example/1/2/3/4/", "[2001:db8::1]")
        self.load("malware", "files.example/x.exe")
        site = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site))
        threading.Thread(target=site.serve_forever).start()
        self.addCleanup(site.shutdown)
        firefox = Firefox(self, offline_preferences(site.server_port)
                          | self.documented_preferences())

        def expect(verdicts):
            self.assertEqual({url: firefox.visit(f"http://{url}") for url in verdicts}, verdicts)

        self.assertEqual(firefox.update_lists(), "success")
        expect({"www.bad.example/x": PHISHING, "old.example/": PHISHING, "new.example/": "open",
                "files.example/kit": PHISHING, "files.example/kit/a/b": PHISHING,
                "files.example/kitchen": "open", "files.example/x.exe?y": MALWARE,
                "files.example/a%3Fb.html?id=1": PHISHING, "[2001:db8::1]/x": PHISHING,
                "deep.example/1/2/3/4/": PHISHING,
                # These two differ from the list's own verdicts, as the docs say.
                "deep.example/1/2/3/4/5": "open", "www.files.example/kit/": PHISHING})

        # A client that has come as far as Firefox is updated in part.
        twin = Client(self, key=TOKEN)
        twin.update("se-4b")
        self.change("add", "phishing", "new.example")
        self.change("allow", "phishing", "old.example")
        self.assertTrue(twin.update("se-4b").is_partial)
        self.assertEqual(firefox.update_lists(), "success")
        searches = self.calls("SearchHashes")
        expect({"old.example/again": "open"})
        self.assertEqual(self.calls("SearchHashes"), searches)
        expect({"new.example/again": PHISHING, "bad.example/": PHISHING})
        self.assertNotIn(TOKEN[9:], self.log.read_text())
