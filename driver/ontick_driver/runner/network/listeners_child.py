"""A process that opens sockets inside sandboxes for the driver, whose threads bar it from entering a namespace.

Its standard input is a socket. Each request there brings a network namespace and a socket for the reply, and is served
by a fork, since there is no way back out. It ends when the driver's end closes.
"""

import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress

from ontick_driver.runner.network.handshakes import ONLY_ANSWERS

assert sys.platform == "linux"

_LONGEST_REQUEST = 64 * 1024
_SECONDS_FOR_LOOPBACK = 5
_BACKLOG = 1024
_LOOPBACK_INDEX = 1

# From the kernel's headers.
_NS_GET_USERNS = 0xB701
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCGIFFLAGS = 0x8913
_IFF_UP = 1
_SO_ATTACH_FILTER = 26
_IP_FREEBIND = 15
_RTM_NEWADDR = 20
_RTM_NEWROUTE = 24
_NLM_REQUEST_ACK_CREATE = 0x405
_IFA_LOCAL = 2
_RTA_OIF = 4
_RT_TABLE_LOCAL = 255
_RTPROT_BOOT = 3
_RT_SCOPE_HOST = 254
_RTN_LOCAL = 2

_libc = ctypes.CDLL(None, use_errno=True)


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the forks.
    driver = socket.socket(fileno=0)
    while True:
        request, descriptors, _, _ = socket.recv_fds(driver, _LONGEST_REQUEST, 2)
        if not request:
            return
        namespace, reply_descriptor = descriptors
        with socket.socket(fileno=reply_descriptor) as reply:
            try:
                if os.fork() == 0:
                    try:
                        driver.close()
                        _serve(request, namespace, reply)
                    finally:
                        os._exit(0)
            except OSError as error:
                _report(error, reply)
        os.close(namespace)


def _serve(request: bytes, namespace: int, reply: socket.socket) -> None:
    try:
        wanted = json.loads(request)
        _enter(fcntl.ioctl(namespace, _NS_GET_USERNS), _CLONE_NEWUSER)
        _enter(namespace, _CLONE_NEWNET)
        _wait_for_loopback()
        _add_address(wanted["name_server"])
        _make_every_address_local(socket.AF_INET)
        if any(":" in address for address, _ in wanted["listeners"]):
            _make_every_address_local(socket.AF_INET6)
        name_server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        name_server.bind((wanted["name_server"], 53))
        sockets = [name_server, _watch_handshakes(), *(_listen(*where) for where in wanted["listeners"])]
        socket.send_fds(reply, [b"ready"], [each.fileno() for each in sockets])
    except OSError as error:
        _report(error, reply)


def _report(error: OSError, reply: socket.socket) -> None:
    with suppress(OSError):
        reply.send((error.strerror or str(error)).encode())


def _enter(namespace: int, kind: int) -> None:
    if _libc.setns(namespace, kind):
        raise OSError(f"its namespace cannot be entered: {os.strerror(ctypes.get_errno())}")


def _wait_for_loopback() -> None:
    """bubblewrap is about to bring it up, and fails if another has done so first."""
    deadline = time.monotonic() + _SECONDS_FOR_LOOPBACK
    interface = struct.Struct("16sH22x")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        while not interface.unpack(fcntl.ioctl(probe, _SIOCGIFFLAGS, interface.pack(b"lo", 0)))[1] & _IFF_UP:
            if time.monotonic() > deadline:
                raise OSError("its loopback interface did not come up")
            time.sleep(0.0002)


def _add_address(address: str) -> None:
    """With no address but 127.0.0.1, glibc's AI_ADDRCONFIG finds no name at all for a client that wants IPv4."""
    message = struct.pack("BBBBI", socket.AF_INET, 32, 0, _RT_SCOPE_HOST, _LOOPBACK_INDEX)
    _configure(_RTM_NEWADDR, message + struct.pack("HH4s", 8, _IFA_LOCAL, socket.inet_aton(address)))


def _make_every_address_local(family: int) -> None:
    """So a connection to any address meets a listener, or is seen being refused."""
    message = struct.pack("8BI", family, 0, 0, 0, _RT_TABLE_LOCAL, _RTPROT_BOOT, _RT_SCOPE_HOST, _RTN_LOCAL, 0)
    _configure(_RTM_NEWROUTE, message + struct.pack("HHI", 8, _RTA_OIF, _LOOPBACK_INDEX))


def _configure(kind: int, message: bytes) -> None:
    header = struct.Struct("IHHII")
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(header.pack(header.size + len(message), kind, _NLM_REQUEST_ACK_CREATE, 1, 0) + message)
        (result,) = struct.unpack_from("i", kernel.recv(4096), header.size)
    if result:
        raise OSError(f"its addresses cannot be set: {os.strerror(-result)}")


def _watch_handshakes() -> socket.socket:
    watcher = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in ONLY_ANSWERS))
    pointer = struct.pack("HP", len(ONLY_ANSWERS), ctypes.addressof(program))
    watcher.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, pointer)
    return watcher


def _listen(address: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
    listener.bind((address, port))
    listener.listen(_BACKLOG)
    return listener


if __name__ == "__main__":
    main()
