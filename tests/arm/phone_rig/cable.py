"""Usage: cable.py PORT PHONE_PORT push|pull BYTES MARK

Relays between the adb server and one adbd. After BYTES in the given direction it makes the file
MARK and stalls until that is removed, so that a test can strike in the middle of a transfer.
"""

import contextlib
import socket
import sys
import threading
import time
from pathlib import Path


def relay(source, sink, direction):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 18):
            before = left_bytes[direction]
            left_bytes[direction] -= len(data)
            if before > 0 >= left_bytes[direction]:
                mark.touch()
                while mark.exists():
                    time.sleep(0.05)
            sink.sendall(data)
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


port, phone_port, stalled_direction, stall_bytes, mark_name = sys.argv[1:]
left_bytes = {"push": 0, "pull": 0, stalled_direction: int(stall_bytes)}
mark = Path(mark_name)
listener = socket.create_server(("127.0.0.1", int(port)))
while True:
    server, _ = listener.accept()
    try:
        phone = socket.create_connection(("127.0.0.1", int(phone_port)))
    except ConnectionRefusedError:
        server.close()
        continue
    for ends in ((server, phone, "push"), (phone, server, "pull")):
        threading.Thread(target=relay, args=ends, daemon=True).start()
