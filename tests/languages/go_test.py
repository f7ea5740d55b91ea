"""The example in Go, built from Debian's packages alone."""

import os
import subprocess

from tests.languages.example import Example, ExampleTest, needs

DEBIAN = "/usr/share/gocode"


@needs(os.path.exists("/usr/bin/protoc-gen-go-grpc"), "the packages under [go] in packages.txt")
class Go(Example, ExampleTest):
    @classmethod
    def setUpClass(cls):
        directory = cls.generate_stubs("go", under="src")
        cls.command = (f"{directory}/top_words",)
        subprocess.run(["go", "build", "-o", *cls.command, "examples/go/top_words.go"], check=True,
                       env=os.environ | {"GO111MODULE": "off", "GOPATH": f"{directory}:{DEBIAN}"})
