"""Access in plain words."""

from ontick_registry.hidden_text import revealed_line
from ontick_registry.text import joined, with_tilde
from ontick_registry.workflows.access import Access, input_name

FULL_ACCESS = "Full access: it can read, change and send anything that you can."
NO_ACCESS = "Reads and writes none of your files, and connects to nothing."


def describe(access: Access) -> str:
    """Such as "Reads ~/Documents. Connects to api.github.com. Nothing else." """
    if access.is_full:
        return FULL_ACCESS
    sentences = grants_in_words(access)
    return " ".join([*sentences, "Nothing else."]) if sentences else NO_ACCESS


def grants_in_words(access: Access) -> list[str]:
    """A sentence for each kind of grant that it has."""
    if access.is_full:
        return [FULL_ACCESS]
    kinds = {
        "Reads": [path_in_words(path) for path in access.read],
        "Writes": [path_in_words(path) for path in access.write],
        "Connects to": list(access.network),
    }
    return [f"{verb} {joined(grants)}." for verb, grants in kinds.items() if grants]


def path_in_words(path: str) -> str:
    """A path that could be taken for several, or for the end of a sentence, is put in quotes."""
    if name := input_name(path):
        return f"the path given as {_quoted_if_unclear(name)}"
    path = with_tilde(path)
    if path == "~":
        return "your whole home"
    return _quoted_if_unclear(path)


def _quoted_if_unclear(text: str) -> str:
    shown = revealed_line(text)
    if not any(char.isspace() or char in '",' for char in shown):
        return shown
    return '"' + shown.replace('"', '\\"') + '"'
