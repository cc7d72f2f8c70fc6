"""[source]: where a station's gaze and markers come from."""

from streamgaze.settings.base import Section


class Source(Section, frozen=True):
    stream: str | None = None
    markers: str | None = None
    marker_codes: dict[int, str] = {}
    driver: str | None = None
    driver_options: dict[str, str | float | bool] = {}
    driver_python: str | None = None
