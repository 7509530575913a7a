"""TVM RPC's side of `benchmarks.farm_speed`, run in an environment that has TVM.

It reads an array size and a count on each line, and prints the times of that many jobs. The
tiny job calls a function that the server already has, so TVM pays for no module's upload or load.
"""

import json
import sys
import time

import numpy as np
import tvm
from tvm import rpc
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"


def round_trip(tracker, x):
    """Request, upload, call, fetch, release."""
    started_s = time.perf_counter()
    session = tracker.request("host")
    remote = tvm.runtime.tensor(x, session.cpu())
    assert session.get_function("rpc.test.addone")(1) == 2
    y = remote.numpy()
    del remote, session  # a session is released with its last reference
    elapsed_s = time.perf_counter() - started_s
    assert np.array_equal(x, y)
    return elapsed_s


def main():
    tracker = Tracker(host=HOST, port=19190, port_end=19290, silent=True)
    server = rpc.Server(
        host=HOST,
        port=19300,
        port_end=19400,
        key="host",
        tracker_addr=(HOST, tracker.port),
        silent=True,
    )
    client = rpc.connect_tracker(HOST, tracker.port)
    for line in sys.stdin:
        size, count = map(int, line.split())
        x = np.random.default_rng().random(size, np.float32)
        print(json.dumps([round_trip(client, x) for _ in range(count)]), flush=True)
    server.terminate()
    tracker.terminate()


if __name__ == "__main__":
    main()
