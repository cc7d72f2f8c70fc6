"""The screen, as a file's preamble or messages describe it."""

import re

from streamgaze.settings.screen import Screen

_NUMBER = r"(\d{1,5}(?:\.\d{1,20})?)"
_PAIR = rf"{_NUMBER}[ \t,;x]{{1,9}}{_NUMBER}"
_SIZE_PX = rf"(?:Calibration Area|(?:display|recording|screen) resolution)[:\s,;]{{1,9}}{_PAIR}"
_SIZE_MM = {rf"Stimulus Dimension \[mm\][:\s,;]{{1,9}}{_PAIR}": 1, rf"display size in cm: {_PAIR}": 10}
_DISTANCE_MM = {rf"Head Distance \[mm\][:\s,;]{{1,9}}{_NUMBER}": 1, rf"participant and display: {_NUMBER} cm": 10}


def size_in(text: str) -> tuple[float, float] | None:
    size = _numbers(text, {_SIZE_PX: 1})
    return (size[0], size[1]) if size else None


def screen_in(text: str) -> Screen | None:
    """The screen that a file's header describes, in the words of SMI's converter or of PyGaze."""
    size_px, size_mm, distance_mm = size_in(text), _numbers(text, _SIZE_MM), _numbers(text, _DISTANCE_MM)
    return Screen(size_px, (size_mm[0], size_mm[1]), distance_mm[0]) if size_px and size_mm and distance_mm else None


def _numbers(text: str, scales: dict[str, int]) -> list[float]:
    for pattern, scale in scales.items():
        if (found := re.search(pattern, text, re.IGNORECASE)) and all(map(float, found.groups())):
            return [float(number) * scale for number in found.groups()]
    return []
