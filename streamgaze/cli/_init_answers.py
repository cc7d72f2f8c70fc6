"""What `init` has to ask, and the ways that people write the answers."""

import re
from collections.abc import Callable, Sequence
from math import hypot
from typing import Any, TypeVar

import click

from streamgaze.errors import StudyError
from streamgaze.settings.screen import Screen

T = TypeVar("T")
Pair = tuple[float, float]

_MM_PER = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, **dict.fromkeys(("in", "inch", "inches", '"'), 25.4)}
_NUMBER = r"\d{1,6}(?:[.,]\d{1,6})?"
_LENGTHS = re.compile(rf'({_NUMBER})(?:(?:\s*[x×*]\s*|,?\s+)({_NUMBER}))?\s*(mm|cm|m|in|inch|inches|")?')
_LEAST_BARE_MM, _MOST_MM = 120, 30_000


def answer(question: str, read: Callable[[str], T], given: str | None = None, option: str | None = None) -> T:
    """The option's value, or else what the user types, asked for until it makes sense."""
    try:
        return read(given) if given is not None else click.prompt(question, value_proc=read)
    except click.BadParameter as error:
        raise click.BadParameter(error.message, param_hint=option) from None
    except click.Abort:
        way_out = f"Answer it in a terminal, or give {option}." if option else "Answer it in a terminal."
        raise StudyError(f"Nothing was written, for want of an answer to: {question}. {way_out}") from None


def choice(question: str, choices: Sequence[str], option: str | None = None) -> int:
    """The index of one of `choices`, which are shown numbered."""
    click.echo("\n".join(f"{number:>4}  {text}" for number, text in enumerate(choices, 1)))
    numbers: Any = click.IntRange(1, len(choices))
    return answer(question, lambda text: numbers.convert(text, None, None) - 1, option=option)


def one_of(question: str, words: Sequence[str]) -> Any:
    choices = click.Choice(words, case_sensitive=False)
    return answer(f"{question} ({', '.join(words)})", lambda text: choices.convert(text.strip(), None, None))


def ask_screen(given: dict[str, str | None], size_px: Pair | None, size_mm: Pair | None, scene_camera: bool) -> Screen:
    """`size_px` and `size_mm` are what the source states. An option overrules them."""

    def value(option: str, question: str, read: Callable[[str], T], stated: T | None = None) -> T:
        text = given[option.replace("-", "_")]
        return stated if stated and text is None else answer(question, read, text, f"--{option}")

    what = "scene camera" if scene_camera else "screen"
    pixels = value("size-px", f"The {what}'s resolution, like 1920 x 1080", _whole_pair, size_px)
    if scene_camera:
        return Screen(pixels, field_of_view_deg=value("field-of-view", "Its field of view, like 103 x 77", _angles))
    question = "The size of its picture, like 528 x 297 mm, or its diagonal, like 24 in"
    size_mm = value("size", question, lambda text: _size_mm(text, pixels), size_mm)
    return Screen(pixels, size_mm, value("distance", "From the eyes to the screen, like 60 cm", _distance_mm))


def _whole_pair(text: str) -> Pair:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})\s*[x×*, ]\s*([1-9]\d{0,4})\s*(px|deg|°)?", text.strip().lower())):
        raise click.BadParameter(f"{text!r} is not two whole numbers. Write the width, an x, and the height.")
    return int(found[1]), int(found[2])


def _angles(text: str) -> Pair:
    if max(angles := _whole_pair(text)) >= 180:
        raise click.BadParameter(f"{text!r} is not a field of view. Give degrees, each under 180.")
    return angles


def _lengths_mm(text: str) -> list[float]:
    if not (found := _LENGTHS.fullmatch(text.strip().lower())):
        raise click.BadParameter(f"Can't read {text!r}. Write numbers, then one of mm, cm, m or in.")
    lengths = [float(n.replace(",", ".")) * _MM_PER[found[3] or ""] for n in found.group(1, 2) if n]
    if not found[3] and max(lengths) < _LEAST_BARE_MM:  # centimetres or inches, most likely
        raise click.BadParameter(f"{text!r} is small for millimetres. Add its unit: mm, cm, m or in.")
    if not all(10 <= length <= _MOST_MM for length in lengths):
        raise click.BadParameter(f"{text!r} is not between 1 cm and {_MOST_MM // 1000} m. Check its unit.")
    return lengths


def _size_mm(text: str, size_px: Pair) -> Pair:
    lengths = _lengths_mm(text)
    if len(lengths) == 1:
        if not text.strip().lower().endswith(("in", "inch", "inches", '"')):  # it could as well be the width
            raise click.BadParameter(f"{text!r} is one length. Give the width x the height, or a diagonal in inches.")
        lengths = [lengths[0] * side / hypot(*size_px) for side in size_px]
    return round(lengths[0], 1), round(lengths[1], 1)


def _distance_mm(text: str) -> float:
    if len(lengths := _lengths_mm(text)) > 1:
        raise click.BadParameter(f"{text!r} is two lengths. Give one.")
    return round(lengths[0], 1)
