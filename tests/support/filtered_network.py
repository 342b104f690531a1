"""Real sandboxes behind a network filter, in which every made-up name leads to this machine's loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from ontick_driver.runner.network.filter import NetworkFilter
from ontick_registry.workflows.hosts import parse_host


class FilteredNetwork:
    def __init__(self, folder, hosts, environ=None, resolver=None):
        self.looked_up = []
        self.filter = NetworkFilter([parse_host(host) for host in hosts], environ or {}, resolver or self._resolve)
        self._mounts = []
        for path, text in self.filter.files.items():
            source = Path(folder, Path(path).name)
            source.write_text(text)
            self._mounts += ["--ro-bind", str(source), os.path.realpath(path)]
        self._folder = folder

    @property
    def missing_grants(self):
        return [refusal.grant for refusal in self.filter.refused]

    def _resolve(self, name):
        self.looked_up.append(name)
        return ["127.0.0.1"]

    @contextmanager
    def start(self, *command, proxy=True):
        status_out, status_in = os.pipe()
        hold_out, hold_in = os.pipe()
        options = ["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
        options += ["--bind", "/", "/", "--dev", "/dev", *self._mounts, "--chdir", str(self._folder)]
        options += ["--json-status-fd", str(status_in), "--block-fd", str(hold_out)]
        process = subprocess.Popen(
            ["bwrap", *options, *map(str, command)],
            env={"PATH": os.defpath, "HOME": str(self._folder), **(self.filter.variables if proxy else {})},
            pass_fds=[status_in, hold_out],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.close(status_in)
        os.close(hold_out)
        with process, open(status_out) as status, open(hold_in, "wb", buffering=0) as hold:
            try:
                attachment = self.filter.attach(json.loads(status.readline())["child-pid"])
                hold.write(b"go")
                yield process
            finally:
                process.kill()
        attachment.close()

    def run(self, *command, proxy=True):
        with self.start(*command, proxy=proxy) as process:
            return process.communicate(timeout=60)[0]

    def python(self, code, proxy=False):
        return self.run(sys.executable, "-c", f"import socket\n{code}", proxy=proxy)


class TcpServer:
    """Calls `handle` with each connection, on a thread."""

    def __init__(self, handle, address="127.0.0.1"):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, 0), family=family, backlog=1024)
        self._handle = handle
        self.port = self._listener.getsockname()[1]
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with connection, suppress(OSError):
            self._handle(connection)

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def greet_and_echo(connection):
    """It speaks first, as ssh does, and answers only once the client has finished sending."""
    connection.sendall(b"hello ")
    connection.sendall(read_all(connection))
