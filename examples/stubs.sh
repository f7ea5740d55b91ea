#!/usr/bin/env bash
# Generates the API's stubs in DIRECTORY/sketchd/v1.
#
#   examples/stubs.sh python|go DIRECTORY
set -euo pipefail

protos=$(dirname "$0")/../proto
out=${2:-}

case $#:${1:-} in
  2:python)
    flags=(--python_out="$out" --pyi_out="$out" --grpc_out="$out"
      --plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)")
    ;;
  2:go)
    flags=(--go_out="$out" --go-grpc_out="$out")
    ;;
  *)
    echo "Usage: $0 python|go DIRECTORY" >&2
    exit 2
    ;;
esac

mkdir -p "$out"
protoc --proto_path="$protos" "${flags[@]}" "$protos"/sketchd/v1/*.proto
