"""The text of a new study file. A line that starts with `# ` and sets a key works once the `# ` is removed."""

import json

import msgspec

from streamgaze.settings.parsing import VERSION
from streamgaze.settings.study import StudySettings

AOI_FILE = "aois.csv"

_NOTES = {
    "size_px": "width and height",
    "size_mm": "of the picture, without the frame",
    "distance_mm": "from the eyes; degrees rest on it, so measure it",
    "field_of_view_deg": "of the scene camera",
    "stream": "an LSL name or source id",
    "driver": "`streamgaze run` starts it; `streamgaze drive --help` lists its driver_options",
}
_AOIS = f"""
[aois]
file = "{AOI_FILE}"  # draw them in the dashboard, or type rows of stimulus,name,x,y,width,height
# margin_deg = 0.5  # gaze this close to an AOI counts as in it

[stimuli]  # pictures, to draw AOIs on and for reports
# "*" = "picture.png"  # for any stimulus without its own
"""
_REST = """
[detector]
preset = "adaptive"  # or "tobii", or "fixed"

[models]  # from `streamgaze train`
# strategy = "strategy.json"

# A rule that tells the task when to adapt:
# [triggers.hint]
# when = { score = "strategy", label = "cluster_2" }
"""


def study_text(settings: StudySettings, marker_streams: list[str]) -> str:
    tables = msgspec.to_builtins(settings)
    source, files = tables.get("source", {}), tables.get("files", {})
    channels, columns = source.pop("channels", None), files.pop("columns", None)
    lines = ["# A streamgaze study. Paths are relative to this file.", f"version = {VERSION}  # of the file format"]
    if settings.screen:
        lines += _table("screen", tables["screen"])
    else:
        lines += ["", "# Raw samples and live gaze also need a [screen] with size_px, size_mm and distance_mm."]
    lines += _table("source", source)
    if not source:
        lines.append('# stream = "NAME"  # needed only with several gaze streams, or one on another machine')
    for name in dict.fromkeys(marker_streams or ["NAME"]):
        lines.append(f"# markers = {_value(name)}  # an LSL stream that sends start_trial and end_trial")
    if channels:
        lines += _table("source.channels", channels)
        lines += ["# Channels count from 0.", "# missing = -1  # what it sends for lost gaze, if not NaN"]
    if files:
        lines += _table("files", files)
    if columns:
        lines += _table("files.columns", columns)
    return "\n".join(lines) + "\n" + _AOIS * has_aois(settings) + _REST


def has_aois(settings: StudySettings) -> bool:
    """A scene camera moves with the head, so nothing has a fixed place in its image."""
    return not (settings.screen and settings.screen.is_scene_camera)


def _table(name: str, values: dict[str, object]) -> list[str]:
    notes = (f"  # {_NOTES[key]}" if key in _NOTES else "" for key in values)
    return ["", f"[{name}]", *(f"{key} = {_value(values[key])}{note}" for key, note in zip(values, notes, strict=True))]


def _value(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # JSON's strings are TOML's, but for DEL
