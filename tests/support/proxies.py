"""A proxy on loopback that speaks SOCKS 5 and HTTP's CONNECT."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Proxy:
    """Whatever it is asked for, it connects to one port on loopback."""

    def __init__(self, port):
        self.connections = []
        proxy = self

        class Handler(StreamRequestHandler):
            rbufsize = 0

            def handle(self):
                if self.rfile.read(1) == b"\x05":
                    self.greet_as_socks()
                    proxy.connections.append("socks")
                else:
                    while self.rfile.readline().strip():
                        pass
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    proxy.connections.append("connect")
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as server:
                    relay(self.connection, server)

            def greet_as_socks(self):
                self.connection.recv(256)
                self.wfile.write(b"\x05\x00")
                self.connection.recv(512)
                self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()


def relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            (other if source is one else one).sendall(data)
