"""One identity for a stimulus, however a task, an AOI file, a model or a picture's entry spells it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_PICTURES = "png|jpe?g|bmp|gif|tiff?|webp|svg|avif|heic|ppm|pgm|pcx|tga|pdf"
_OTHERS = "mp4|m4v|avi|wmv|mov|mkv|mpe?g|webm|og[gv]|xvd|wav|mp3|rtf|txt|html?"
_EXTENSION = re.compile(rf"\.({_PICTURES}|{_OTHERS})$", re.IGNORECASE)


class Spelling(NamedTuple):
    """`identity` is the name without its letter case, folders and extension. `folders` has the innermost first."""

    identity: str
    folders: tuple[str, ...]
    stem: str
    extension: str


@lru_cache(4096)
def spelling_of(name: str) -> Spelling:
    name = unicodedata.normalize("NFC", name).strip()
    is_path = any(map(str.isalpha, name))  # 3/4 is none
    *folders, last = [part for part in re.split(r"[/\\]", name) if part.strip(".")] or [name] if is_path else [name]
    stem = _EXTENSION.sub("", last)
    return Spelling(stem.casefold(), tuple(map(str.casefold, reversed(folders))), stem, last[len(stem) :].lower())


class Stimuli:
    """Some known names. Where several have one identity, as easy/1.png and hard/1.png do, the spelling decides."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_identity: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._by_identity.setdefault(spelling_of(name).identity, []).append(name)

    def alike(self, name: str | None) -> list[str]:
        return self._by_identity.get(spelling_of(name).identity, []) if name else []

    def find(self, name: str | None) -> str | None:
        """The known name of this stimulus; None if there is none, or if several fit equally well."""
        alike = self.alike(name)
        if name is None or name in alike:
            return name
        if len(alike) < 2:
            return alike[0] if alike else None
        (best, known), (second, _), *_ = sorted(((_likeness(name, known), known) for known in alike), reverse=True)
        return known if best > second else None


def for_stimulus(by_stimulus: Mapping[str, T], stimulus: str | None) -> T | None:
    """What a model or a study holds for a stimulus. A trial without one goes by the empty text."""
    if (name := stimulus or "") in by_stimulus:
        return by_stimulus[name]
    known = _index(tuple(by_stimulus)).find(name)
    return by_stimulus[known] if known else None


_index = lru_cache(32)(Stimuli)


def _likeness(name: str, known: str) -> tuple[int, bool, bool]:
    a, b = spelling_of(name), spelling_of(known)
    shared = sum(a.folders[:depth] == b.folders[:depth] for depth in range(1, len(a.folders) + 1))
    return shared, a.stem == b.stem, a.extension == b.extension
