"""Small pieces of English."""

from collections.abc import Iterable, Sequence


def listed(items: Iterable[object], most: int | None = None) -> str:
    """a, b and c; past `most`, the rest are counted."""
    names = [str(item) for item in items]
    if most is not None and len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def quoted(labels: Sequence[str], most: int = 8) -> str:
    """Labels from a user's file, each in quotes and cut short."""
    shown = ", ".join(repr(label[:40]) for label in labels[:most])
    return shown + (f" and {len(labels) - most:,} more" if len(labels) > most else "")


def counted(number: int, noun: str) -> str:
    """1 run, or 2 runs."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def opened(text: str) -> str:
    """A sentence that may start with a title. Only "the" is raised: a name such as a2c keeps its case."""
    return capital(text) if text.startswith("the ") else text
