"""The system calls that lead out of a sandbox whatever it mounts, refused by a seccomp filter.

A Unix socket can be connected to through a read-only mount, and the kernel's keyring belongs to no namespace.
io_uring could make either call unseen.
"""

import errno
import os
import struct
from functools import cache
from typing import NamedTuple


class _Numbers(NamedTuple):
    architecture: int  # AUDIT_ARCH_ in linux/audit.h.
    socket: int
    socketpair: int
    add_key: int  # request_key and keyctl follow it.


_BY_MACHINE = {
    "x86_64": _Numbers(0xC000003E, socket=41, socketpair=53, add_key=248),
    "aarch64": _Numbers(0xC00000B7, socket=198, socketpair=199, add_key=217),
    "riscv64": _Numbers(0xC00000F3, socket=198, socketpair=199, add_key=217),
}
_IO_URING_SETUP = 425
_X32_CALLS = 0x40000000
_FAMILIES = (2, 10, 16)  # IPv4, IPv6 and netlink, which all stay in the sandbox's own network.
_PAIR_TYPES = (1, 5)  # Stream and sequenced. One of a datagram pair can send to any socket's path.

# Classic BPF, over struct seccomp_data.
_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_RETURN = 0x06
_CALL = 0
_ARCHITECTURE = 4
_FIRST_ARGUMENT = 16
_SECOND_ARGUMENT = 24
_ALLOW = 0x7FFF0000
_FAIL_WITH = 0x00050000


def is_known_machine() -> bool:
    return _machine() in _BY_MACHINE and struct.calcsize("P") == 8


@cache
def seccomp_filter() -> bytes:
    numbers = _BY_MACHINE[_machine()]
    allow = _instruction(_RETURN, _ALLOW)
    absent = _instruction(_RETURN, _FAIL_WITH | errno.ENOSYS)
    denied = _instruction(_RETURN, _FAIL_WITH | errno.EACCES)
    socket = [_instruction(_LOAD, _FIRST_ARGUMENT)]
    for family in _FAMILIES:
        socket += _when(_IF_EQUAL, family, [allow])
    pair = [_instruction(_LOAD, _SECOND_ARGUMENT), _instruction(_AND, 0xF)]
    for kind in _PAIR_TYPES:
        pair += _when(_IF_EQUAL, kind, [allow])
    calls = [_instruction(_LOAD, _CALL), *_when(_IF_AT_LEAST, _X32_CALLS, [absent])]
    for call in (numbers.add_key, numbers.add_key + 1, numbers.add_key + 2, _IO_URING_SETUP):
        calls += _when(_IF_EQUAL, call, [absent])
    calls += _when(_IF_EQUAL, numbers.socket, [*socket, denied])
    calls += _when(_IF_EQUAL, numbers.socketpair, [*pair, denied])
    of_this_architecture = _when(_IF_EQUAL, numbers.architecture, [*calls, allow])
    return b"".join([_instruction(_LOAD, _ARCHITECTURE), *of_this_architecture, absent])


def _machine() -> str:
    return os.uname().machine if hasattr(os, "uname") else ""


def _when(test: int, value: int, then: list[bytes]) -> list[bytes]:
    return [_instruction(test, value, skip_if_false=len(then)), *then]


def _instruction(code: int, value: int, *, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_false, value)
