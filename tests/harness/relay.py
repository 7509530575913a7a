"""A TCP relay on loopback that can drop its connections, and fail over between its targets."""

import contextlib
import socket
import threading


class Relay(contextlib.AbstractContextManager):
    def __init__(self, *ports):
        self._ports = ports
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self.sent_bytes = 0
        self.drop_at_bytes = None
        """Drops the connections once, when this much has gone to the target."""
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *exception):
        self._sockets.append(self._listener)
        self.drop()

    def drop(self):
        dropped, self._sockets = self._sockets, []
        for one in dropped:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if far := self._dial():
                    self._sockets += [near, far]
                    for pair in ((near, far, True), (far, near, False)):
                        pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=self._pump, args=pair, daemon=True).start()
                else:
                    near.close()

    def _dial(self):
        for port in self._ports:
            with contextlib.suppress(OSError):
                return socket.create_connection(("127.0.0.1", port))
        return None

    def _pump(self, source, target, outward):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
                self.sent_bytes += len(data) * outward
                if self.drop_at_bytes and self.sent_bytes >= self.drop_at_bytes:
                    self.drop_at_bytes = None
                    self.drop()
        for one in (source, target):
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
