"""Reads a query into NumPy arrays, with nothing of Orrery's but its .proto files.

    protoc --proto_path=proto --python_out=. proto/orrery/v1/*.proto
    PYTHONPATH=. python3 client/examples/read_columns.py localhost:7411 'SELECT id, Position'
"""

import os
import sys
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from orrery.v1.data_pb2 import Column
from orrery.v1.reads_pb2 import QueryRequest, QueryResponse

DTYPES = {"bool": "?", "entity": "<u8", "f32": "<f4", "f64": "<f8"} | {
    f"{sign}{bits}": f"<{sign}{bits // 8}" for sign in "iu" for bits in (8, 16, 32, 64)
}


def to_array(column: Column) -> NDArray[Any]:
    """One part of a column. Numbers are not copied, and nulls are masked."""
    scalar, _, length = column.type.rstrip("]").partition("[")
    if scalar in DTYPES:
        values = np.frombuffer(column.data, DTYPES[scalar])
    else:
        data, ends = column.data, np.frombuffer(column.ends, "<u8").tolist()
        texts = [data[begin:end] for begin, end in zip([0] + ends, ends)]
        values = np.array([text.decode() if scalar == "string" else text for text in texts], object)
    nulls = np.repeat(np.frombuffer(column.nulls, "?"), int(length or 1)) if column.nulls else False
    masked: NDArray[Any] = np.ma.MaskedArray(values, nulls)
    return masked.reshape(-1, int(length)) if length else masked


def read_columns(channel: grpc.Channel, world: str, select: str) -> dict[str, NDArray[Any]]:
    query = channel.unary_stream(
        "/orrery.v1.Orrery/Query", QueryRequest.SerializeToString, QueryResponse.FromString
    )
    token = os.environ.get("ORRERY_TOKEN")
    headers = [("authorization", f"Bearer {token}")] if token else []
    parts: dict[str, list[NDArray[Any]]] = {}
    for response in query(QueryRequest(world=world, statements=select), metadata=headers):
        for column in response.table.columns:
            parts.setdefault(column.name, []).append(to_array(column))
    return {name: np.ma.concatenate(arrays) for name, arrays in parts.items()}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    # A row may be larger than gRPC's usual limit, and a web proxy is not meant for a database.
    options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(sys.argv[1], options) as channel:
        try:
            columns = read_columns(channel, os.environ.get("ORRERY_WORLD", "default"), sys.argv[2])
        except grpc.RpcError as error:
            sys.exit(f"error: {error.details()}")
    for name, array in columns.items():
        mean = f", mean {array.mean():g}" if array.dtype.kind == "f" and array.size else ""
        print(f"{name}: {array.dtype}{list(array.shape)}, from {array[:2].tolist()}{mean}")


if __name__ == "__main__":
    main()
