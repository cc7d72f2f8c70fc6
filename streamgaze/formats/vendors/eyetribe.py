"""The Eye Tribe server's own log: a JSON reply on each line."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np

from streamgaze.data import Samples
from streamgaze.formats import text
from streamgaze.formats.ordering import Key, Piece, in_order
from streamgaze.formats.recording import Item, Recording
from streamgaze.settings.base import Coordinate


class _Point(msgspec.Struct):
    x: Coordinate
    y: Coordinate


class _Frame(msgspec.Struct):
    time: Annotated[float, msgspec.Meta(ge=-1e14, le=1e14)]
    raw: _Point


class _Values(msgspec.Struct):
    frame: _Frame | None = None


class _Reply(msgspec.Struct):
    values: _Values | None = None


def is_eyetribe_json(lines: list[str]) -> bool:
    return any(line.startswith("{") and '"frame"' in line and '"lefteye"' in line for line in lines)


class EyeTribeRecording(Recording):
    format = "EyeTribe JSON log"

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        return in_order(self, self._pieces())

    def _pieces(self) -> Iterator[Piece]:
        decode = msgspec.json.Decoder(_Reply).decode
        for block in text.blocks(self.path, self.settings.files.encoding):
            rows = []
            for line in filter(str.strip, block.split("\n")):
                try:
                    values = decode(line).values
                except (msgspec.DecodeError, RecursionError):
                    self.notes.add("Lines that are no whole reply are left out.")
                    continue
                if values and (frame := values.frame):
                    lost = frame.raw.x == frame.raw.y == 0
                    rows.append((frame.time / 1000, *((np.nan, np.nan) if lost else (frame.raw.x, frame.raw.y))))
            if rows:
                yield Piece(Key(), Samples(*np.array(rows).T))
