"""Counts the words of standard input, and prints the three most common.

    python3 top_words.py 127.0.0.1:7464 < LICENSE
"""

import itertools
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from typing import TypeVar

import grpc
from sketchd.v1.kinds_pb2 import Items, Spec, TopKSpec, TopQuestion
from sketchd.v1.sketch_service_pb2 import AddRequest, QueryRequest, QueryResponse, RequestId
from sketchd.v1.sketch_service_pb2_grpc import SketchServiceStub

Response = TypeVar("Response")


def retry(call: Callable[..., Response], request: object) -> Response:
    """Sends the same request until the server answers it, up to eight times."""
    for pause in (0.1, 0.2, 0.5, 1, 2, 5, 10):
        try:
            return call(request, timeout=10)
        except grpc.RpcError as error:
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise
        time.sleep(pause)
    return call(request, timeout=10)


def batches() -> Iterator[list[str]]:
    """A call costs far more than an item, so words go by the thousand."""
    words = (word for line in sys.stdin for word in line.split())
    while batch := list(itertools.islice(words, 1000)):
        yield batch


def main(address: str) -> None:
    with grpc.insecure_channel(address) as channel:
        sketches = SketchServiceStub(channel)
        client = str(uuid.uuid4())

        for sequence, words in enumerate(batches(), start=1):
            retry(sketches.Add, AddRequest(
                name="words",
                create=Spec(topk=TopKSpec(ignore_case=True)),
                items=Items(texts=words),
                # With an id, the words count once however often they are sent.
                request_id=RequestId(client=client, sequence=sequence, confirmed=sequence - 1),
            ))

        query = QueryRequest(names=["words"], skip_missing=True, top=TopQuestion(k=3))
        answer: QueryResponse = retry(sketches.Query, query)
        for row in answer.top.rows:
            print(row.lower, row.item.decode())


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7464")
