"""The metrics, alerts and Grafana dashboard, against a real Prometheus."""

import json
import pathlib
import subprocess
import urllib.parse

from tests.support.server import ServerTest, eventually, free_port


class Metrics(ServerTest):
    def series(self, name):
        lines = self.fetch("/metrics")[1].split("\n")
        return dict(line.rsplit(" ", 1) for line in lines if line.startswith("sketchd_" + name))

    def test_alerts(self):
        subprocess.run(["promtool", "test", "rules", "tests/http/alerts_test.yml"], check=True)

    def test_calls_are_counted(self):
        self.start()
        self.ctl("create", "hll", "a")
        self.ctl("add", "a", "x", "y", "z")
        self.assertRaises(subprocess.CalledProcessError, self.ctl, "distinct", "none")
        self.assertEqual(
            self.series('items_total{method="Add",transport="grpc"}').popitem()[1], "3")
        self.assertEqual(
            self.series("errors_total"),
            {'sketchd_errors_total{method="Query",transport="grpc",code="NOT_FOUND"}': "1"})
        self.assertEqual(self.series("log_sync_duration_seconds_count").popitem()[1], "2")
        self.assertEqual(self.series("sketch_"), {})

    def test_sketches_are_chosen_and_capped_and_items_are_labels_only_on_request(self):
        self.start("--metrics-prefix", "a", "--metrics-prefix", "a:", "--metrics-prefix", "c*",
                   "--metrics-max-series", "10")
        for name in ("a:1", "a:2", "a:3", "a:4", "b", "c"):
            self.add_awkward_items(name)
        self.assertEqual(len(self.series("sketch_")), 9)
        self.assertEqual(self.series("dropped"), {"sketchd_dropped_sketches": "2"})
        self.assertNotIn("img", self.fetch("/metrics")[1])

    def start_prometheus(self, *flags):
        """Returns a function that asks it."""
        address = f"127.0.0.1:{free_port()}"
        config = {"global": {"scrape_interval": "1s"},
                  "rule_files": [str(pathlib.Path("monitoring/alerts.yml").resolve())],
                  "scrape_configs": [{"job_name": "sketchd",
                                      "static_configs": [{"targets": [self.http]}]}]}
        _, log = self.spawn("prometheus", "--web.listen-address", address, *flags,
                            "--storage.tsdb.path", self.scratch / "tsdb",
                            "--config.file", self.write("config.yml", json.dumps(config)))
        eventually(lambda: "ready to receive" in log.read_text())

        def query(text):
            path = "/api/v1/query?" + urllib.parse.urlencode({"query": text})
            return self.get(path, address=address)["data"]["result"]
        return query

    def test_a_histogram_is_a_native_histogram(self):
        self.start("--metrics-prefix", "*")
        values = [str(number) for number in range(-100, 900)]
        for name, *flags in (["plain"], ["fine", "--error", "0.0004"], ["window", "--window", "1h"],
                             ["empty"]):
            self.ctl("create", "histogram", name, *flags)
            self.ctl("add", name, stdin="\n".join(values * (name != "empty")))
        query = self.start_prometheus("--enable-feature=native-histograms")

        def value(text):
            return float(eventually(lambda: query(text))[0]["value"][1])

        for series, error in [('sketchd_distribution{sketch="plain"}', 0.011),
                              ('sketchd_distribution{sketch="fine"}', 0.003),
                              ("sketchd_window_distribution", 0.011)]:
            self.assertEqual(value(f"histogram_count({series})"), 1_000)
            self.assertEqual(value(f"histogram_sum({series})"), 399_500)
            for fraction, truth in (0.05, -51), (0.5, 399), (0.999, 898):
                self.assertAlmostEqual(value(f"histogram_quantile({fraction}, {series})"), truth,
                                       delta=error * abs(truth))
        self.assertEqual(value('histogram_count(sketchd_distribution{sketch="empty"})'), 0)
        self.assertEqual(value('sketchd_calls_total{method="Create"}'), 4)
        self.assertEqual(value('sketchd_sketches{kind="histogram"}'), 4)
        self.assertEqual(value('sketchd_call_duration_seconds_count{method="Create"}'), 4)
        self.assertEqual(self.series('distribution_sum{sketch="plain"').popitem()[1], "399500")

    def test_prometheus_scrapes_it_and_answers_every_panel(self):
        self.start("--metrics-prefix", "*", "--metrics-top-items", "5")
        self.add_awkward_items('odd "name" \\')
        self.assertRaises(subprocess.CalledProcessError, self.ctl, "distinct", "none")
        self.spawn("example_demo", self.address)
        query = self.start_prometheus()
        for panel in json.loads(pathlib.Path("monitoring/grafana.json").read_text())["panels"]:
            text = panel["targets"][0]["expr"]
            text = text.replace("$instance", ".*").replace("$__rate_interval", "1m")
            with self.subTest(panel["title"]):
                eventually(lambda: any(one["value"][1] != "NaN" for one in query(text)))
        self.assertEqual(
            {one["metric"]["item"]: one["value"][1]
             for one in query('sketchd_top_item_weight{sketch=~"odd.*"}')},
            {"<img src=x onerror=alert(1)>": "1", 'a"b\\\\': "1", "a\\nb": "1",
             "a\\\\nb": "1", "\\xff": "1"})
        subprocess.run(["promtool", "check", "metrics"], input=self.fetch("/metrics")[1], text=True,
                       check=True)
