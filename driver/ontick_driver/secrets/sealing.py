"""Keeping text that a later attempt needs, such as a step's output, without keeping the secrets in it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, product
from typing import Any

from ontick_driver.secrets.masking import Masker

_MOST_PARTS = 200  # Sealing recurses once for each.
_CASES: dict[str, Callable[[str], str]] = {"": str, "|upper": str.upper, "|lower": str.lower}
_SEALED_PART = re.compile(r"\*\*\*(\w+)(\|upper|\|lower|)\[(\d{1,9}):(\d{1,9})\]\*\*\*")


class Seal:
    """A whole value becomes `***NAME***`, and one of the given `parts` becomes, say, `***NAME|upper[0:8]***`.

    Both can be put back. What else would be masked stays masked.
    """

    def __init__(self, secrets: Mapping[str, str], parts: Iterable[str] = ()) -> None:
        self._whole = secrets
        named = {**secrets, **dict(_named_parts(secrets, parts))}
        self._secrets = sorted(((name, value) for name, value in named.items() if value), key=lambda it: -len(it[1]))

    def close(self, data: Any) -> Any:
        if not self._secrets:
            return data
        if isinstance(data, dict):
            return {self.close(key): self.close(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.close(item) for item in data]
        text = str(data) if isinstance(data, int | float) else data
        if not isinstance(text, str):
            return data
        sealed = self._close_text(text, 0)
        return data if sealed == text else sealed

    def open(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self.open(key): self.open(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.open(item) for item in data]
        if not isinstance(data, str):
            return data
        for name, value in self._secrets:
            data = data.replace(f"***{name}***", value)
        return _SEALED_PART.sub(self._open_part, data)

    def _open_part(self, sealed: re.Match[str]) -> str:
        name, case, start, end = sealed.groups()
        if name not in self._whole:
            return sealed[0]
        return _CASES[case](self._whole[name])[int(start) : int(end)]

    def _close_text(self, text: str, first: int) -> str:
        if first < len(self._secrets):
            name, value = self._secrets[first]
            return f"***{name}***".join(self._close_text(part, first + 1) for part in text.split(value))
        masker = Masker([value for _, value in self._secrets])
        return (masker.feed(text.encode(errors="surrogateescape")) + masker.flush()).decode(errors="surrogateescape")


def _named_parts(secrets: Mapping[str, str], parts: Iterable[str]) -> Iterator[tuple[str, str]]:
    for part in islice(dict.fromkeys(it for it in parts if it not in secrets.values()), _MOST_PARTS):
        for (name, value), (case, change) in product(secrets.items(), _CASES.items()):
            if (start := change(value).find(part)) >= 0:
                yield f"{name}{case}[{start}:{start + len(part)}]", part
                break
