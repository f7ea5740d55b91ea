"""The example for grpcurl, which has only reflection to go by."""

import json
import shutil

from tests.languages.example import Example, ExampleTest, needs

NOT_FOUND = 5


@needs(shutil.which("grpcurl"), "grpcurl")
class Grpcurl(Example, ExampleTest):
    command = ("examples/grpcurl.sh",)
    words = 9

    def check_output(self, output):
        added, end = json.JSONDecoder().raw_decode(output)
        self.assertTrue(added["created"])
        words, visitors = json.loads(output[end:])["results"]
        rows = words["query"]["top"]["rows"]
        self.assertEqual([(row["lower"], row["text"]) for row in rows],
                         [("3", "the"), ("2", "cat")])
        self.assertEqual(visitors["failure"]["code"], NOT_FOUND)
