"""The network as a sandbox sees it: an address for each granted name, the listeners, and the files that lead there."""

from collections.abc import Sequence
from ipaddress import IPv4Address

from ontick_registry.workflows.hosts import WEB_PORTS, HostGrant, parse_address

FILTER_ADDRESS = "127.127.0.1"  # Of the proxy and the name server.
_FIRST_STAND_IN = IPv4Address("127.128.0.1")
_MOST_NAMES = 10_000


class Layout:
    def __init__(self, grants: Sequence[HostGrant], machine_name: str) -> None:
        self._grants = grants
        self._addresses = {"localhost": "127.0.0.1"}
        self._names: dict[str, str] = {}
        self._next = _FIRST_STAND_IN
        self._own_names = ["localhost"]
        if not any(grant.matches(machine_name) for grant in grants) and machine_name not in ("", "localhost"):
            self._own_names.append(machine_name)
        granted_ports = {port for grant in grants for port in grant.ports}
        # A low port, which no server of the run's own can want.
        self.proxy_port = next(port for port in range(880, 65536) if port not in granted_ports)
        self.direct_listeners = self._direct_listeners()

    @property
    def not_proxied(self) -> str:
        """These lead to the run's own servers, or to a listener if their port is granted."""
        return ",".join([*self._own_names, "127.0.0.1", "0.0.0.0", "::1"])

    @property
    def files(self) -> dict[str, str]:
        return {
            "/etc/hosts": f"127.0.0.1 {' '.join(self._own_names)}\n::1 ip6-localhost ip6-loopback\n",
            # Without a search list of its own, a resolver tries each name in the machine's domain too.
            "/etc/resolv.conf": f"nameserver {FILTER_ADDRESS}\nsearch .\n",
            "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n",
        }

    def address_of(self, name: str) -> str | None:
        """The loopback address that stands in for a granted name, or None once there are too many names."""
        if name not in self._addresses and len(self._addresses) < _MOST_NAMES:
            while any(grant.host == str(self._next) for grant in self._grants):
                self._next += 1
            self._addresses[name] = str(self._next)
            self._names[str(self._next)] = name
            self._next += 1
        return self._addresses.get(name)

    def host_at(self, address: str) -> str:
        """What a client meant by dialling that address."""
        return self._names.get(address, address)

    def _direct_listeners(self) -> list[tuple[str, int]]:
        """One listener on every address serves many names, but keeps the run's own servers off that port."""
        shared_ports = {
            port for grant in self._grants for port in grant.ports if grant.is_wildcard or port in WEB_PORTS
        }
        listeners = {("0.0.0.0", port) for port in shared_ports}
        for grant in self._grants:
            if grant.is_wildcard:
                continue
            address = grant.host if parse_address(grant.host) else self.address_of(grant.host)
            for port in grant.ports:
                if address and (":" in address or port not in shared_ports):
                    listeners.add((address, port))
        return sorted(listeners)


def proxy_variables(address: str, port: int, *, not_proxied: str) -> dict[str, str]:
    """Clients disagree on the letter case. All three are set, so that none of the driver's own is inherited."""
    url = f"http://{address}:{port}"
    variables = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": not_proxied}
    return variables | {name.upper(): value for name, value in variables.items()}
