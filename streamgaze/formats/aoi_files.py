"""AOI files in any format, recognised by their content."""

from pathlib import Path

from streamgaze.formats import text
from streamgaze.formats.aoi_table import read_aoi_table, write_aois
from streamgaze.settings.aois import Aoi

__all__ = ["read_aois", "write_aois"]


def read_aois(path: Path) -> list[Aoi]:
    text.first_lines(Path(path))
    return read_aoi_table(Path(path), "".join(text.blocks(Path(path))))
