"""[files]: how to read recordings that don't say enough about themselves."""

from streamgaze.settings.base import Section


class FileSettings(Section, frozen=True):
    trial_start: str | None = None
    trial_end: str | None = None
