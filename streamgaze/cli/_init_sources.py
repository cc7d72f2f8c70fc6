"""A study's first settings, from what LSL or a recording says and what the user answers."""

from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_args

import click
from msgspec.structs import replace

from streamgaze.cli._init_answers import answer, ask_screen, choice, one_of
from streamgaze.data import Fixations, Samples
from streamgaze.errors import FileFormatError, StreamError, StudyError
from streamgaze.formats.aois.files import holds_aois
from streamgaze.formats.recognition import is_binary
from streamgaze.formats.recording import Recording, open_recording
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.mapping import mapping_for
from streamgaze.formats.text import first_lines
from streamgaze.settings.parsing import choices
from streamgaze.settings.reading import Columns, FileSettings, Origin, TimeUnit, Units
from streamgaze.settings.source import Channels, Source
from streamgaze.settings.study import StudySettings
from streamgaze_drivers import ENTRY_POINTS

Options = dict[str, str | None]

_SEARCH_S = 1.5


def from_recording(path: Path, given: Options) -> tuple[StudySettings, str | None]:
    """The settings, and what the reader still wants added to them."""
    recording = _opened(path)
    click.echo(f"{path.name}: {recording.kind}, format {recording.format}.")
    screen = recording.screen
    if any(given.values()) or (screen is None and recording.kind == "samples"):
        size_px, size_mm = (screen.size_px, screen.size_mm) if screen else (recording.size_px, None)
        screen = ask_screen(given, size_px, size_mm, recording.scene_camera)
    settings = replace(recording.settings, screen=screen)
    while wanted := _wanted_by(path, settings):
        answers: dict[str, Any] = {}
        if "\ntime_unit = " in wanted and not settings.files.time_unit:
            answers["time_unit"] = one_of("The unit of its time", get_args(TimeUnit))
        elif "\nunits = " in wanted and "[files]" in wanted and not settings.files.units:
            answers["units"] = one_of("The unit of its positions", get_args(Units))
            if answers["units"] in ("pixels", "normalized"):
                answers["origin"] = one_of("Where they count from", get_args(Origin))
        else:
            break
        settings = replace(settings, files=replace(settings.files, **answers))
    return settings, wanted


def _opened(path: Path) -> Recording:
    try:
        return open_recording(path)
    except FileFormatError as error:
        if not is_binary(path) and holds_aois(first_lines(path)):
            raise FileFormatError(
                f"{path} holds AOIs, not gaze. Run init without it, then name it in [aois]."
            ) from None
        if "[files.columns]" not in str(error):
            raise
        click.echo(f"{str(error).partition('. A table needs')[0]}. If its rows are gaze samples, name three of them.")
    time, x, y = (answer(f"The column with {what}", str.strip) for what in ("the time", "gaze's x", "gaze's y"))
    return open_recording(path, StudySettings(files=FileSettings(columns=Columns(time, x, y))))


def _wanted_by(path: Path, settings: StudySettings) -> str | None:
    try:
        next((item for item in open_recording(path, settings).items() if isinstance(item, Samples | Fixations)), None)
    except (StudyError, StreamError) as error:
        return str(error)
    return None


def from_lsl(stream: str | None, driver: str | None, given: Options) -> tuple[StudySettings, list[str]]:
    """The settings, and the names of the streams that could be markers."""
    from streamgaze._util.lsl import pylsl

    drivers = sorted(entry_points(group=ENTRY_POINTS).names)
    if driver and driver not in drivers:
        raise StudyError(f"There is no driver {driver!r}. {choices(driver, drivers)}")
    infos = [] if driver else sorted(pylsl.resolve_streams(_SEARCH_S), key=lambda info: info.name())
    texts = [info for info in infos if info.channel_format() == pylsl.cf_string]
    source = Source(stream=stream, driver=driver)
    source, info = (source, None) if driver else _choose([i for i in infos if i not in texts], source, drivers)
    size_mm, scene_camera = None, False
    if info:
        description = _described(info)
        click.echo(f"Found {description.name!r} on {description.hostname!r}, at {description.rate_hz:g} Hz.")
        try:
            channels = mapping_for(description, source)[1]
        except StreamError:
            channels = _ask_channels(description)
            source = replace(source, channels=channels)
        scene_camera = channels.scene_camera
        with suppress(ValueError):
            width_mm, height_mm = (float(description.text(f"streamgaze/{side}_mm")) for side in ("width", "height"))
            size_mm = (round(width_mm, 1), round(height_mm, 1)) if width_mm > 0 and height_mm > 0 else None
    return StudySettings(ask_screen(given, None, size_mm, scene_camera), source), [info.name() for info in texts]


def _choose(infos: list[Any], source: Source, drivers: list[str]) -> tuple[Source, Any]:
    """The stream that `run` would take by itself needs no name. Any other is for the user to pick."""
    from streamgaze.live.discovery import USUAL_CAUSES, choose_stream

    if source.stream:
        if (named := choose_stream(infos, source)) is None:
            names = [info.name() for info in infos]
            raise StreamError(f"There is no stream {source.stream!r} on LSL. {choices(source.stream, names)}")
        return source, named
    with suppress(StreamError):
        if only := choose_stream(infos, source):
            return source, only
    if not infos:
        click.echo(f"There is no gaze on LSL. If there should be, these are the usual causes:\n{USUAL_CAUSES}\n")
    offers = [f"the stream {i.name()!r} on {i.hostname()!r}: {i.type()!r}, {i.channel_count()} channels" for i in infos]
    offers += [f"our {name} driver, which `run` will start" for name in drivers]
    picked = choice("Where gaze comes from", [*offers, "another program, started later"], "--stream or --driver")
    if picked >= len(infos):
        return Source(driver=[*drivers, None][picked - len(infos)]), None
    info = infos[picked]
    shares_name = sum(other.name().lower() == info.name().lower() for other in infos) > 1
    return Source(stream=(shares_name and info.source_id()) or info.name()), info


def _described(info: Any) -> StreamDescription:
    from streamgaze.live.inlets import LSL_ERRORS, Inlet

    try:
        return Inlet(info).description  # never opened, so a replay that waits for a consumer goes on waiting
    except LSL_ERRORS as error:
        raise StreamError(f"{info.name()!r} was found, but doesn't answer. Check the firewall.") from error


def _ask_channels(stream: StreamDescription) -> Channels:
    click.echo("It doesn't say how to read it. Its producer's manual should.")
    labels = [repr(channel.label) if channel.label else "no label" for channel in stream.channels[:256]]
    x, y = (choice(f"The channel with gaze's {axis}", labels) for axis in "xy")
    units = one_of("Their unit, where normalized is 0 to 1", ("pixels", "normalized"))
    origin = one_of("Where they count from", get_args(Origin))
    return Channels(x, y, units, origin, scene_camera=one_of("What they lie on", ("screen", "camera")) == "camera")
