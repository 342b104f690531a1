"""Keeping text that a later attempt needs, such as a step's output, without keeping the secrets in it."""

from collections.abc import Mapping
from typing import Any

from ontick_driver.secrets.masking import Masker


class Seal:
    """A whole value becomes `***NAME***`, which can be put back. What else would be masked stays masked."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets = sorted(
            ((name, value) for name, value in secrets.items() if value), key=lambda pair: -len(pair[1])
        )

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
        for name, value in self._secrets if isinstance(data, str) else ():
            data = data.replace(f"***{name}***", value)
        return data

    def _close_text(self, text: str, first: int) -> str:
        if first < len(self._secrets):
            name, value = self._secrets[first]
            return f"***{name}***".join(self._close_text(part, first + 1) for part in text.split(value))
        masker = Masker([value for _, value in self._secrets])
        return (masker.feed(text.encode(errors="surrogateescape")) + masker.flush()).decode(errors="surrogateescape")
