"""[service]: what the live service offers to other programs."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section


class ServiceSettings(Section, frozen=True):
    recordings: str = "recordings"
    history: bool = True
    stall_s: Positive = 0.5
    late_s: Annotated[float, Meta(ge=0, le=60)] = 3.0
    lsl_out: bool = False
    origins: list[str] = []
