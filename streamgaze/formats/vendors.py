"""The tables that trackers' software exports."""

from streamgaze.formats.dialect import Dialect

VENDORS: list[Dialect] = []
