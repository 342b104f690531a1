"""Seeing the connections that a sandbox's own kernel refuses because nothing listens, through a raw socket.

The answer to a first packet comes from the address and port that were dialled: SYN if it was taken, and otherwise
RST with sequence number 0.
"""

import socket
import struct
from dataclasses import dataclass

_SYN = 0x02
_RST = 0x04
_ACK = 0x10
KEPT_BYTES = 80

# Classic BPF, as (code, jump if true, jump if false, operand). It keeps all other packets from waking the driver.
ONLY_ANSWERS = (
    (0xB1, 0, 0, 0),  # X = the length of the IP header
    (0x50, 0, 0, 13),  # A = the TCP flags
    (0x54, 0, 0, _SYN | _RST | _ACK),  # A &= these
    (0x15, 3, 0, _SYN | _ACK),  # if A is this, keep
    (0x15, 0, 3, _RST | _ACK),  # if A is not this, drop
    (0x40, 0, 0, 4),  # A = the sequence number
    (0x15, 0, 1, 0),  # if A is not 0, drop
    (0x06, 0, 0, KEPT_BYTES),  # keep
    (0x06, 0, 0, 0),  # drop
)


@dataclass(frozen=True)
class Handshake:
    address: str
    port: int
    was_taken: bool


def read_handshake(packet: bytes) -> Handshake:
    """Of an IPv4 packet that passed ONLY_ANSWERS."""
    tcp_start = (packet[0] & 0x0F) * 4
    port, flags = struct.unpack_from("!H11xB", packet, tcp_start)
    return Handshake(socket.inet_ntoa(packet[12:16]), port, was_taken=bool(flags & _SYN))
