"""The tables that trackers' software exports. The first that fits a header is taken."""

from dataclasses import replace
from math import inf

from streamgaze.formats.tables.dialect import PICTURE, Dialect, Roles, eyes, point
from streamgaze.formats.vendors.tobii import TOBII

# SMI's software starts a trial at each message that names an image or a film.
_MEDIA_FILE = r"(?i)^(?:.*[\\/])?(?P<stimulus>[^\\/]+\.(?:bmp|jpe?g|png|gif|tiff?|avi|wmv|mp4|mpe?g|mkv|rtf|pdf))$"


def _smi() -> list[Dialect]:
    ids: Roles = {"trial": "trial", "stimulus": "stimulus"}
    converter = Dialect(
        "SMI text",
        {**ids, "time": "time", "message": 3, **eyes(point="@ por # px", pupil="@ (mapped|pupil) diameter mm")},
        needs=("time", "[lr] por x px"),
        lost=(0,),
        lost_on_either_axis=True,  # its filter lets the other one decay towards 0
        glasses=r"iViewETG|(?m:^Fixation B\b)|[\t,;]Binocular[\t,;]",
        sample_rows={"type": "^SMP"},
        message_rows={"type": "^MSG"},
        no_name=("-", "NoImage"),
        trial_start=_MEDIA_FILE,
    )
    ids |= {"participant": "participant"}
    begaze = replace(
        converter,
        format="SMI BeGaze",
        columns=ids
        | {"time": "recording time ms", "message": "content"}
        | eyes(point="point of regard @ # px", pupil="pupil diameter @ mm"),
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
            columns=converter.columns | point("b por # px"),
            needs=("time", "x"),
            merged_decides=True,
            scene_camera=True,
        ),
        replace(
            begaze,
            columns=begaze.columns | point("point of regard binocular # px"),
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
            columns=ids | events | point("location #"),
            needs=("eye", "time", "duration", "x"),
            time_unit="us",
            sample_rows={"event type": "^fixation"},
            message_rows={"event type": "^user ?event"},
        ),
        replace(
            begaze,
            format="SMI BeGaze events",
            kind="fixations",
            columns=ids | statistics | point("fixation position # px"),
            needs=("time", "duration", "x"),
            sample_rows={"fixation position x px": r"\d"},
        ),
    ]


def _gazepoint() -> list[Dialect]:
    media: Roles = {"trial": "media id", "stimulus": "media name"}
    both = eyes(point="@ pog #", valid="@ pog v")
    # In mm where the file has that. The server's older field is in metres, and its oldest in the camera's pixels.
    for eye in ("left", "right"):
        both[f"{eye}_pupil"] = tuple(eye[0] + name for name in ("pmm", "pupil d", "pd"))
        both[f"{eye}_pupil_valid"] = tuple(eye[0] + name for name in ("pmm v", "pupil v", "pv"))
    samples = Dialect(
        "Gazepoint",
        media | both | point("b pog #") | {"time": r"time \d*", "valid": "b pog v", "message": "user"},
        needs=("time", "[blr] pog x"),
        time_unit="s",
        units="normalized",
        merged_decides=True,
        scales={"[lr] pupil d": 1000.0},
        pupil_units={"[lr] pupil d": "mm", "[lr] pd": "px"},
    )
    # The export of fixations has the same header as that of samples.
    fixations = replace(
        samples,
        format="Gazepoint fixations",
        kind="fixations",
        columns=media | point("f pog #") | {"time": "f pog s", "duration": "f pog d"},
        needs=("time", "duration", "x", "f pog id"),
        counts_up="f pog id",
        sample_rows={"f pog v": "^(1|true)"},
    )
    return [fixations, samples]


def _pupil_labs() -> list[Dialect]:
    core = Dialect(
        "Pupil Core",
        {"time": ("gaze timestamp", "timestamp", "world timestamp"), "valid": "confidence", **point("norm pos #")},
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
        columns={"time": "start timestamp", "duration": "duration", "index": "(fixation)? id"} | point("norm pos #"),
        needs=("time", "duration", "x"),
        duration_unit="ms",
    )
    cloud = Dialect(
        "Pupil Cloud",
        {"time": "timestamp ns", "valid": "worn", "participant": "recording id"} | point("gaze # px"),
        needs=("time", "x"),
        time_unit="ns",
        scene_camera=True,
    )
    cloud_fixations = replace(
        cloud,
        format="Pupil Cloud fixations",
        kind="fixations",
        columns={"time": "start timestamp ns", "duration": "duration ms", "participant": "recording id"}
        | point("fixation # px"),
        needs=("time", "duration", "x"),
        duration_unit="ms",
    )

    def on_surface(dialect: Dialect, position: str, *needs: str) -> Dialect:
        columns, name = dialect.columns | point(position), f"{dialect.format}, on a surface"
        return replace(
            dialect, format=name, columns=columns, needs=dialect.needs + needs, units="normalized", scene_camera=False
        )

    def cloud_or_player(dialect: Dialect, position: str) -> list[Dialect]:
        """Neon Player has the Cloud's columns, less the ids, but its docs leave open whether y counts down or up."""
        mapped = on_surface(dialect, position)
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
            columns | point("ra?w #") | eyes(point="@ ra?w #", pupil="@ psi?ze?"),
            needs=("time", "x", "state"),
            merged_decides=True,
            lost=(0,),
            pupil_units={".*psi?ze?": "arbitrary"},
            sample_rows={"timestamp": r"^(\d|$)"},
            message_rows={"timestamp": "^MSG"},
        )
    ]


def _data_viewer() -> list[Dialect]:
    ids: Roles = {
        "participant": ("recording session label", "data file"),
        "trial": ("trial index", "trial label"),
        "period": ("ip index", "ip label"),
        "stimulus": PICTURE,
    }
    fixation: Roles = {
        "time": "current fix start",
        "duration": "current fix duration",
        "end": "current fix end",
        "aoi": "current fix interest area label",
        "eye": "eye used",
    }
    fixations = Dialect(
        "EyeLink Data Viewer fixations",
        ids | fixation | point("current fix #"),
        needs=("time", "current fix (duration|end)", "current fix (x|interest area label)"),
        kind="fixations",
        time_unit="ms",
        sample_rows={"current fix start": r"\d"},  # a trial without fixations has a row of dots
        no_name=(".",),
        onsets_from_trial_start=True,
        own_columns=r"(current|next|previous|last) (fix|sac|button|msg)\w*|(left|right|average|sample|ip|rt|video)"
        r" (gaze|pupil|in|interest|fix|saccade|velocity|accel|index|message|button|input|start|end|event|frame)\w*"
        r"|trial (label|start time|fixation total|sac\w*)|eye tracked|data file|resolution [xy]|htarget\w*",
    )
    samples = replace(
        fixations,
        format="EyeLink Data Viewer samples",
        kind="samples",
        columns=ids
        | {"time": "timestamp", "message": "sample message"}
        | eyes(point="@ gaze #", pupil="@ pupil size")
        | point("average gaze #")
        | {"pupil": "average pupil size"},
        needs=("time", "(left|right|average) gaze x"),
        sample_rows={"timestamp": r"\d"},
        pupil_units={".*pupil size": "arbitrary"},
        columns_divide=True,
        message_separator=";",
    )
    # Other programs have such columns too, in other units.
    signs = "recording session label|sample (index|message)|trial start time|(left|right|average) in (blink|saccade)"
    return [fixations, replace(samples, spelling="_GAZE_X"), replace(samples, needs=(*samples.needs, signs))]


VENDORS = [*TOBII, *_data_viewer(), *_smi(), *_gazepoint(), *_pupil_labs(), *_eye_tribe()]
