"""Recordings of scripted sessions, written as the service writes them."""

from support.scripted import study

from streamgaze import Engine
from streamgaze.data import Samples
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import layout_for
from streamgaze.formats.xdf.session_writer import SessionWriter

REPLAY = "<streamgaze><speed>1.0</speed></streamgaze>"
SIMULATOR, MOUSE = (f"<acquisition><model>{m}</model></acquisition>" for m in ("simulated gaze", "mouse pointer"))


def record(path, *items, a_study=None, desc="", station="main"):
    """The items are commands, and rows from `scripted.gaze`. `desc` goes into the stream's description."""
    a_study = a_study or study()
    channels = "".join(f"<channel><type>Screen{axis}</type><unit>pixels</unit></channel>" for axis in "XY")
    stream = StreamDescription.from_xml(
        "<info><name>gaze</name><type>Gaze</type><channel_count>2</channel_count><nominal_srate>100</nominal_srate>"
        f"<channel_format>double64</channel_format><desc><channels>{channels}</channels>{desc}</desc></info>"
    )
    engine = Engine(a_study)
    with SessionWriter(path, a_study.to_json(), station, keeps_sent=True) as writer:
        writer.begin_stream(stream, layout_for(stream, a_study.settings.source, a_study.settings.screen))
        for item in items:
            is_gaze = hasattr(item, "shape")
            for event in engine.feed(Samples(*item.T) if is_gaze else item):
                writer.sent(event)
            writer.samples(item[:, 0], item[:, 1:]) if is_gaze else writer.command(item)
    return path
