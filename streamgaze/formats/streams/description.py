"""What a stream says of itself, from the XML that LSL and XDF share."""

from dataclasses import dataclass, field
from xml.etree import ElementTree

from streamgaze.errors import StreamError


@dataclass(frozen=True, slots=True)
class Channel:
    """One entry of `desc/channels`. What the producer left out is empty."""

    label: str = ""
    type: str = ""
    eye: str = ""
    unit: str = ""
    coordinate_system: str = ""


@dataclass(frozen=True, slots=True)
class StreamDescription:
    """`channels` has an entry for every channel, described or not. `desc` is the `<desc>` element."""

    name: str
    type: str
    source_id: str
    hostname: str
    rate_hz: float
    channel_format: str
    channels: tuple[Channel, ...]
    desc: ElementTree.Element = field(compare=False, repr=False)
    xml: str = field(repr=False)

    @classmethod
    def from_xml(cls, xml: str) -> "StreamDescription":
        try:
            info = ElementTree.fromstring(xml)
            count, rate_hz = int(info.findtext("channel_count", "")), float(_text(info, "nominal_srate") or 0)
        except (ElementTree.ParseError, ValueError) as error:
            raise StreamError(f"A stream's description is damaged ({error}). Check its producer.") from error
        if not 0 <= count <= _MAX_CHANNELS:
            raise StreamError(f"A stream claims {count} channels; {_MAX_CHANNELS} is the most. Check its producer.")
        described = [
            Channel(*(_text(node, tag) for tag in ("label", "type", "eye", "unit", "coordinate_system")))
            for node in info.iterfind("desc/channels/channel")
        ][:count]
        desc = info.find("desc")
        return cls(
            name=_text(info, "name"),
            type=_text(info, "type"),
            source_id=_text(info, "source_id"),
            hostname=_text(info, "hostname"),
            rate_hz=rate_hz,
            channel_format=_text(info, "channel_format"),
            channels=(*described, *[Channel()] * (count - len(described))),
            desc=ElementTree.Element("desc") if desc is None else desc,
            xml=xml,
        )

    def text(self, path: str) -> str:
        """The text at a path under `desc`, such as `streamgaze/speed`; empty if there is none."""
        return _text(self.desc, path)

    def pupil_unit(self, number: int | None) -> str | None:
        """What the channel of this number says that it measures the pupil in, in our words."""
        channel = Channel() if number is None else self.channels[number]
        unit = _PUPIL_UNITS.get(channel.unit.lower().removesuffix(AREA))
        return unit + AREA if unit and (channel.type.lower() == "area" or channel.unit.endswith(AREA)) else unit

    @property
    def stand_in(self) -> str | None:
        """What stands in for a person at a tracker, in words, if anything does."""
        return "a replay" if self.text("streamgaze/speed") else _STAND_INS.get(self.text("acquisition/model"))

    @property
    def is_gaze(self) -> bool:
        """Whether the type says so. Pupil Core's pupillometry stream has that type too, but no gaze."""
        kind = "".join(filter(str.isalpha, self.type.lower()))
        return kind in _GAZE_TYPES and self.channel_format != "string" and "pupillometry_only" not in self.name


AREA = " (area)"  # follows the unit of a pupil that is no diameter
_PUPIL_UNITS = {
    **dict.fromkeys(["mm", "millimeter", "millimeters", "millimetres"], "mm"),
    **dict.fromkeys(["px", "pixel", "pixels"], "px"),
    "arbitrary": "arbitrary",
}
_STAND_INS = {"simulated gaze": "the simulator", "mouse pointer": "the mouse"}  # by the model that its driver names
_MAX_CHANNELS = 100_000
_GAZE_TYPES = {"gaze", "et", "eye", "eyegaze", "eyetracker", "eyetracking"}


def _text(node: ElementTree.Element, path: str) -> str:
    return node.findtext(path, "").strip()
