"""Which hosts and addresses a run's grants let it reach."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

from ontick_registry.workflows.hosts import HostGrant, parse_address

LOCALHOST_ADDRESSES = ("127.0.0.1", "::1")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # Python before 3.11.10 calls most of it global.
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")


def is_granted(grants: Sequence[HostGrant], host: str, port: int) -> bool:
    """`localhost` and its addresses stand for each other."""
    spellings = [host]
    if host in LOCALHOST_ADDRESSES:
        spellings.append("localhost")
    if host == "localhost":
        spellings.extend(LOCALHOST_ADDRESSES)
    return any(grant.allows(spelling, port) for grant in grants for spelling in spellings)


def may_dial(grants: Sequence[HostGrant], address: str, port: int) -> bool:
    """For an address that a granted name resolved to."""
    return is_public(address) or is_granted(grants, address, port)


def is_public(text: str) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by that."""
    address = parse_address(text)
    if isinstance(address, IPv6Address):
        address = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.sixtofour or address
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global
    if address is None:
        return False
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
