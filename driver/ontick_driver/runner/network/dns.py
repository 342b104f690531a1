"""Reading a DNS question and writing its answer (RFC 1035). No question is ever passed on."""

import socket
import struct
from dataclasses import dataclass
from enum import IntEnum

_HEADER = struct.Struct("!6H")
_IS_ANSWER_OR_OPCODE = 0xF800
_FINAL_ANSWER = 0x8480  # An answer, with authority, from a server that offers recursion.
_RECURSION_DESIRED = 0x0100
_NAME_IN_QUESTION = 0xC000 | _HEADER.size
_LONGEST_LABEL = 63
_INTERNET = 1
_A = 1
_AAAA = 28
_SECONDS_VALID = 60


class Code(IntEnum):
    FOUND = 0
    FAILED = 2
    NO_SUCH_NAME = 3


@dataclass(frozen=True)
class Question:
    id: int
    flags: int
    name: str
    type: int
    raw: bytes

    @property
    def asks_for_an_address(self) -> bool:
        return self.type in (_A, _AAAA)


def read_question(packet: bytes) -> Question | None:
    """None for anything but one plain question."""
    try:
        identifier, flags, questions, *_ = _HEADER.unpack_from(packet)
        if flags & _IS_ANSWER_OR_OPCODE or questions != 1:
            return None
        labels = []
        at = _HEADER.size
        while length := packet[at]:
            if length > _LONGEST_LABEL:
                return None
            labels.append(packet[at + 1 : at + 1 + length].decode("ascii"))
            at += 1 + length
        kind, _ = struct.unpack_from("!HH", packet, at + 1)
    except (struct.error, IndexError, UnicodeDecodeError):
        return None
    return Question(identifier, flags, ".".join(labels), kind, packet[_HEADER.size : at + 5])


def answer(question: Question, code: Code, address: str | None = None) -> bytes:
    """A name with an address has no record of any other type."""
    records = []
    if address and question.type == _A:
        fields = (_NAME_IN_QUESTION, _A, _INTERNET, _SECONDS_VALID, 4, socket.inet_aton(address))
        records.append(struct.pack("!HHHIH4s", *fields))
    flags = _FINAL_ANSWER | question.flags & _RECURSION_DESIRED | code
    return b"".join([_HEADER.pack(question.id, flags, 1, len(records), 0, 0), question.raw, *records])
