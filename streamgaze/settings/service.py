"""[service]: what the live service offers to other programs."""

from streamgaze.settings.base import Positive, Section


class ServiceSettings(Section, frozen=True):
    recordings: str = "recordings"
    stall_s: Positive = 0.5
    lsl_out: bool = False
    origins: list[str] = []
