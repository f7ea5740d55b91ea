#!/usr/bin/env bash
# Adds some words, then asks two questions in one call. grpcurl learns the API from the server.
#
#   examples/grpcurl.sh 127.0.0.1:7464
set -euo pipefail

server=${1:-127.0.0.1:7464}
client=$(cat /proc/sys/kernel/random/uuid)

# Sends the same request until the server answers it, up to six times.
call() {
  local pause status
  for pause in 0.5 1 2 5 10 0; do
    grpcurl -plaintext -max-time 10 -d "$2" "$server" "sketchd.v1.SketchService/$1" && return
    status=$?
    # 1 includes a failure to connect. 68 is DEADLINE_EXCEEDED, and 78 is UNAVAILABLE.
    [[ $status =~ ^(1|68|78)$ ]] || break
    sleep "$pause"
  done
  return "$status"
}

# With an id, the words count once however often they are sent.
call Add '{
  "name": "words",
  "create": {"topk": {"ignore_case": true}},
  "items": {"texts": ["The", "cat", "saw", "the", "other", "cat", "by", "the", "door"]},
  "request_id": {"client": "'"$client"'", "sequence": 1}
}'

# Each operation has its own result, so the missing sketch fails only the second.
call Batch '{"operations": [
  {"query": {"names": ["words"], "top": {"k": 2}, "with_text": true}},
  {"query": {"names": ["visitors"], "distinct": {}}}
]}'
