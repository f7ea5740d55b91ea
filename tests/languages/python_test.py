"""The example in Python."""

import sys

from tests.languages.example import Example, ExampleTest


class Python(Example, ExampleTest):
    command = (sys.executable, "examples/python/top_words.py")

    @classmethod
    def setUpClass(cls):
        cls.environment = {"PYTHONPATH": cls.generate_stubs("python")}
