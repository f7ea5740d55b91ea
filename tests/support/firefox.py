"""Headless Firefox, driven through Marionette, that can reach nothing but loopback."""

import json
import socket

from tests.support.server import eventually, free_port

PROVIDER = "browser.safebrowsing.provider.google5."


def offline_preferences(site_port):
    """Everything but loopback goes to the test's own site, as a proxy. No name is resolved."""
    return {"network.proxy.type": 1, "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
            **{f"network.proxy.{scheme}_port": site_port for scheme in ("http", "ssl")},
            "network.dns.disabled": True, "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False, "dom.push.connection.enabled": False,
            "dom.security.https_first": False, "browser.startup.page": 0,
            "browser.newtabpage.enabled": False,
            "datareporting.policy.dataSubmissionEnabled": False}


class Firefox:
    def __init__(self, test, preferences):
        port = free_port()
        profile = test.scratch / "profile"
        profile.mkdir()
        # What Marionette recommends turns Safe Browsing off.
        preferences |= {"marionette.port": port, "remote.prefs.recommended": False}
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in preferences.items()))
        test.spawn("env", f"HOME={profile}", "firefox-esr", "--headless", "--no-remote",
                   "--marionette", "--remote-allow-system-access", "--profile", profile)
        self.socket = test.enterContext(eventually(lambda: self.connect(port), seconds=180))
        self.replies = test.enterContext(self.socket.makefile("rb"))
        self.read()
        self.call("WebDriver:NewSession")
        test.addCleanup(self.call, "Marionette:Quit", flags=["eForceQuit"])

    @staticmethod
    def connect(port):
        try:
            return socket.create_connection(("127.0.0.1", port), timeout=180)
        except ConnectionRefusedError:
            return None

    def read(self):
        length = b"".join(iter(lambda: self.replies.read(1) or b":", b":"))
        return json.loads(self.replies.read(int(length)))

    def try_call(self, command, **parameters):
        """Returns the error and the result."""
        message = json.dumps([0, 1, command, parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        return self.read()[2:]

    def call(self, command, **parameters):
        error, result = self.try_call(command, **parameters)
        assert error is None, error
        return result

    def update_lists(self):
        """Does not wait for the next update to be due. Returns how it went."""
        self.call("Marionette:SetContext", value="chrome")
        outcome = self.call("WebDriver:ExecuteAsyncScript", args=[], script="""
            const [done] = arguments;
            const manager = Cc["@mozilla.org/url-classifier/listmanager;1"]
                .getService(Ci.nsIUrlListManager);
            const {SafeBrowsing} = ChromeUtils.importESModule(
                "resource://gre/modules/SafeBrowsing.sys.mjs");
            SafeBrowsing.init();
            Services.obs.addObserver(function finished(_, topic, outcome) {
              Services.obs.removeObserver(finished, topic);
              done(outcome);
            }, "safebrowsing-update-finished");
            Services.prefs.setCharPref("%snextupdatetime", "1");
            manager.forceUpdates("goog-phish-proto");""" % PROVIDER)["value"]
        self.call("Marionette:SetContext", value="content")
        return outcome

    def visit(self, url):
        """Returns "blocked" and the reason, or else the page's title."""
        self.try_call("WebDriver:Navigate", url=url)
        return self.call("WebDriver:ExecuteScript", args=[], script="""
            const warning = document.documentURI.match(/^about:blocked\\?e=(\\w+)/);
            return warning ? `blocked ${warning[1]}` : document.title;""")["value"]
