"""The tables that trackers' software exports. The first that fits a header is taken."""

from dataclasses import replace
from math import inf

from streamgaze.formats.tables.dialect import Dialect, Names

Roles = dict[str, Names | int]
_FILLED, _EMPTY = r"^[^\-]", "^$"
# SMI's software starts a trial at each message that names an image or a film.
_MEDIA_FILE = r"(?i)^(?:.*[\\/])?(?P<stimulus>[^\\/]+\.(?:bmp|jpe?g|png|gif|tiff?|avi|wmv|mp4|mpe?g|mkv|rtf|pdf))$"


def _eyes(**patterns: str) -> Roles:
    """Each role for both eyes. In a pattern, `@` stands for left, right, l or r, and `#` in `point` for x and y."""
    point = patterns.pop("point")
    patterns |= {axis: point.replace("#", f"({axis}|{index})") for index, axis in enumerate("xy")}
    return {
        f"{eye}_{role}": pattern.replace("@", f"({eye}|{eye[0]})")
        for eye in ("left", "right")
        for role, pattern in patterns.items()
    }


def _point(pattern: str) -> Roles:
    return {axis: pattern.replace("#", axis) for axis in "xy"}


def _tobii_pro_lab() -> list[Dialect]:
    shared: Roles = {
        "time": ("recording timestamp ([mu]s)?", "computer timestamp ([mu]s)?", "eyetracker timestamp ([mu]s)?"),
        "participant": "participant name",
        "recording": "recording name",
        "stimulus": ("presented stimulus name", "presented media name"),
        "message": "event",
        "message_value": "event value",
        "width": "recording resolution width (px)?",
        "height": "recording resolution height (px)?",
    }
    pupils = {f"{eye}_pupil": f"pupil diameter {eye} (mm)?" for eye in ("left", "right")}
    eyes = _eyes(point="gaze point @ # (dacs px)?", distance="eye position @ z (dacs mm)?")
    screen = Dialect(
        "Tobii Pro Lab",
        shared | pupils | eyes | _point("gaze point # (dacs px)?"),
        needs=("time", "gaze point (left|right)? x (dacs px)?"),
        merged_decides=True,
        sample_rows={
            "sensor": "^eye ?tracker",
            "eyetracker timestamp .*": _FILLED,
            "validity (left|right)": _FILLED,
            "event": _EMPTY,
        },
        no_stimulus=("Eyetracker Calibration",),
    )
    camera: Roles = {"width": "recording media width (px)?", "height": "recording media height (px)?"}
    fixations: Roles = {"duration": "(gaze|eye movement) event duration (ms)?", "index": "eye movement type index"}
    return [
        replace(
            screen,
            format="Tobii Pro Lab, glasses",
            columns=shared | pupils | camera | _point("gaze point # (mcs px)?"),
            needs=("time", "x", "gaze point (3d x .*|x mcs px)|recording media name"),
            without="gaze point x dacs px|presented .*",
            scene_camera=True,
        ),
        screen,
        replace(
            screen,
            format="Tobii Pro Lab fixations",
            kind="fixations",
            columns=shared | fixations | _point("fixation point # (dacs px)?"),
            needs=("time", "duration", "x", "index", "eye movement type"),
            without="recording media name",
            duration_unit="ms",
            sample_rows={"eye movement type": "^fixation"},
        ),
    ]


def _tobii_studio_and_sdk() -> list[Dialect]:
    eyes = _eyes(point="gaze point # @", valid="validity @", pupil="pupil (size)? @|@ pupil")
    log = Dialect(
        "Tobii SDK log",
        eyes | {"time": "time stamp", "message": "event"},
        needs=("time", "gaze point x (left|right|l|r)"),
        valid=(0, 1),  # how unsure the tracker is, up to 4; the Pro SDK has a flag instead
        lost=(-1,),
        sample_rows={"validity (left|right|l|r)": r"^\d", "event": _EMPTY},
    )
    studio: Roles = {"message": "event", "message_value": "descriptor", "stimulus": "stimuli name"}
    studio_3: Roles = {
        "time": "recording timestamp",
        "participant": "participant name",
        "recording": "recording name",
        "stimulus": "media name",
        "message": ("external event", "studio event"),
        "message_value": ("external event value", "studio event data"),
        "size": "recording resolution",
    }
    studio_3 |= _eyes(
        point="gaze point @ # adcs px", valid="validity @", pupil="pupil @", distance="eye pos @ z adcs mm"
    )
    fractions = Dialect(
        "Tobii SDK log",
        {"time": ("system time stamp", "device time stamp", "time (stamp)? ([mu]?s)?", "tet time", "rt time")}
        | _eyes(
            point="@ (eye)? gaze (point)? (position)? on display area #?|gaze point position display # @ eye",
            valid="@ (eye)? gaze point valid(ity)?|gaze point validity @ eye",
            pupil="@ (eye)? pupil diameter|pupil diameter @ eye",
        ),
        needs=("time", "left_x"),
        units="normalized",
    )
    old_names = _eyes(
        point="@ gaze (pos|point) 2d #|# gaze pos @ eye",
        valid="@ validity|validity @ eye",
        pupil="@ pupil (dm|diameter)?|diameter pupil @ eye",
    )
    return [
        replace(
            log,
            format="Tobii Studio",
            columns=studio_3 | _point("gaze point # adcs px"),
            needs=("time", "gaze point (left|right)? x adcs px"),
            time_unit="ms",
            sample_rows={"validity (left|right)": r"^\d", "eye tracker timestamp": _FILLED, "studio event": _EMPTY},
        ),
        replace(
            log,
            format="Tobii Studio",
            columns=log.columns | studio | _point("gaze point #"),
            needs=("time", "gaze point x (left|right|l|r)?", "number|date time stamp|cam x .*|stimuli name|event key"),
            time_unit="ms",
            lost=(-1, 0),
            no_stimulus=("No media",),
        ),
        replace(log, format="Tobii SDK log, PyGaze", needs=(*log.needs, "pupil validity left", "event"), valid=None),
        replace(log, format="Tobii SDK log, PyGaze", preamble="pygaze"),
        # PsychoPy's controllers write the window's units, without naming them.
        replace(
            log,
            columns={**log.columns, "message": 1},
            message_rows={"validity left": _EMPTY},
            preamble="Session Start",
            valid=None,
            units=None,
            origin=None,
        ),
        replace(log, units=None, origin=None),
        fractions,
        replace(fractions, columns=fractions.columns | old_names, valid=(0, 1), lost=(-1,)),
    ]


def _smi() -> list[Dialect]:
    ids: Roles = {"trial": "trial", "stimulus": "stimulus"}
    converter = Dialect(
        "SMI text",
        {**ids, "time": "time", "message": 3, **_eyes(point="@ por # px", pupil="@ (mapped|pupil) diameter mm")},
        needs=("time", "[lr] por x px"),
        lost=(0,),
        sample_rows={"type": "^SMP"},
        message_rows={"type": "^MSG"},
        no_stimulus=("-", "NoImage"),
        trial_start=_MEDIA_FILE,
    )
    ids |= {"participant": "participant"}
    begaze = replace(
        converter,
        format="SMI BeGaze",
        columns=ids
        | {"time": "recording time ms", "message": "content"}
        | _eyes(point="point of regard @ # px", pupil="pupil diameter @ mm"),
        needs=("time", "point of regard (left|right) x px"),
        sample_rows={"category group": "^eye", "point of regard (left|right|binocular) x px": r"\d"},
        message_rows={},
        trial_start=None,
    )
    events: Roles = {"time": "start", "duration": "duration", "eye": "event type", "message": 4}
    statistics: Roles = {
        "time": ("event start trial time ms", "event start raw time ms"),
        "duration": "event duration ms",
        "eye": "eye l r",
    }
    return [
        # Only the glasses have a binocular point of regard.
        replace(
            converter,
            columns=converter.columns | _point("b por # px"),
            needs=("time", "x"),
            merged_decides=True,
            scene_camera=True,
        ),
        replace(
            begaze,
            columns=begaze.columns | _point("point of regard binocular # px"),
            needs=("time", "x"),
            merged_decides=True,
            scene_camera=True,
        ),
        converter,
        begaze,
        replace(
            converter,
            format="SMI events",
            kind="fixations",
            columns=ids | events | _point("location #"),
            needs=("eye", "time", "duration", "x"),
            time_unit="us",
            sample_rows={"event type": "^fixation"},
            message_rows={"event type": "^user ?event"},
        ),
        replace(
            begaze,
            format="SMI BeGaze events",
            kind="fixations",
            columns=ids | statistics | _point("fixation position # px"),
            needs=("time", "duration", "x"),
            sample_rows={"fixation position x px": r"\d"},
        ),
    ]


def _gazepoint() -> list[Dialect]:
    media: Roles = {"trial": "media id", "stimulus": "media name"}
    eyes = _eyes(point="@ pog #", valid="@ pog v", pupil="@ pmm")
    samples = Dialect(
        "Gazepoint",
        media | eyes | _point("b pog #") | {"time": r"time \d*", "valid": "b pog v", "message": "user"},
        needs=("time", "[blr] pog x"),
        time_unit="s",
        units="normalized",
        merged_decides=True,
    )
    # The export of fixations has the same header as that of samples.
    fixations = replace(
        samples,
        format="Gazepoint fixations",
        kind="fixations",
        columns=media | _point("f pog #") | {"time": "f pog s", "duration": "f pog d"},
        needs=("time", "duration", "x", "f pog id"),
        counts_up="f pog id",
        sample_rows={"f pog v": "^(1|true)"},
    )
    return [fixations, samples]


def _pupil_labs() -> list[Dialect]:
    core = Dialect(
        "Pupil Core",
        {"time": ("gaze timestamp", "timestamp", "world timestamp"), "valid": "confidence", **_point("norm pos #")},
        needs=("time", "x"),
        without="diameter",  # pupil_positions.csv, whose positions are in the eye cameras
        time_unit="s",
        units="normalized",
        origin="bottom left",
        scene_camera=True,
        valid=(0.6, inf),
        interleaved_eyes=True,
    )
    core_fixations = replace(
        core,
        interleaved_eyes=False,
        format="Pupil Core fixations",
        kind="fixations",
        columns={"time": "start timestamp", "duration": "duration", "index": "(fixation)? id"} | _point("norm pos #"),
        needs=("time", "duration", "x"),
        duration_unit="ms",
    )
    cloud = Dialect(
        "Pupil Cloud",
        {"time": "timestamp ns", "valid": "worn", "participant": "recording id"} | _point("gaze # px"),
        needs=("time", "x"),
        time_unit="ns",
        scene_camera=True,
    )
    cloud_fixations = replace(
        cloud,
        format="Pupil Cloud fixations",
        kind="fixations",
        columns={"time": "start timestamp ns", "duration": "duration ms", "participant": "recording id"}
        | _point("fixation # px"),
        needs=("time", "duration", "x"),
        duration_unit="ms",
    )

    def on_surface(dialect: Dialect, point: str, *needs: str) -> Dialect:
        columns, name = dialect.columns | _point(point), f"{dialect.format}, on a surface"
        return replace(
            dialect, format=name, columns=columns, needs=dialect.needs + needs, units="normalized", scene_camera=False
        )

    def cloud_or_player(dialect: Dialect, point: str) -> list[Dialect]:
        """Neon Player has the Cloud's columns, less the ids, but its docs leave open whether y counts down or up."""
        mapped = on_surface(dialect, point)
        name = mapped.format.replace("Pupil Cloud", "Neon Player")
        return [replace(mapped, format=name, without="recording id", origin=None), mapped]

    return [
        on_surface(core_fixations, "norm pos #", "on su?rf"),
        core_fixations,
        on_surface(core, "# norm", "on su?rf"),
        core,
        *cloud_or_player(cloud_fixations, "fixation # normalized"),
        cloud_fixations,
        *cloud_or_player(cloud, "gaze position on surface # normalized"),
        cloud,
    ]


def _eye_tribe() -> list[Dialect]:
    # PyTribe's messages are rows of MSG, date, time and text, whatever the header says.
    columns: Roles = {"time": ("time", "et"), "message_time": 2, "message": 3}
    return [
        Dialect(
            "EyeTribe log",
            columns | _point("ra?w #") | _eyes(point="@ ra?w #", pupil="@ psi?ze?"),
            needs=("time", "x", "state"),
            merged_decides=True,
            lost=(0,),
            sample_rows={"timestamp": r"^(\d|$)"},
            message_rows={"timestamp": "^MSG"},
        )
    ]


VENDORS = [*_tobii_studio_and_sdk(), *_tobii_pro_lab(), *_smi(), *_gazepoint(), *_pupil_labs(), *_eye_tribe()]
