"""[service]: what the live service offers to other programs."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section


class ServiceSettings(Section, frozen=True):
    """The live service. See docs/service.md.

    Attributes:
        recordings: The folder for recordings.
        history: Take up a returning participant's earlier recordings. See docs/returning.md.
        stall_s: The silence after which the tracker counts as stalled.
        late_s: How late samples may come and still count live. See docs/faults.md.
        lsl_out: Also send events, triggers and scores on LSL.
        origins: The web origins whose tasks may connect. See docs/web-tasks.md.
    """

    recordings: str = "recordings"
    history: bool = True
    stall_s: Positive = 0.5
    late_s: Annotated[float, Meta(ge=0, le=60)] = 3.0
    lsl_out: bool = False
    origins: list[str] = []
