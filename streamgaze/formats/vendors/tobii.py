"""The tables of Tobii's programs, and of those that log its SDK's data."""

from dataclasses import replace

from streamgaze.formats.tables.dialect import EMPTY, FILLED, PICTURE, Dialect, Roles, eyes, point


def _stimulus_events(kinds: str) -> tuple[str, str]:
    return (
        rf"^(?:{kinds})Start\b\s*(?!\s|Eye ?tracker Calibration)(?P<stimulus>.*)",
        rf"^(?:{kinds})End\b\s*(?P<stimulus>.*)",
    )


_STUDIO_EVENTS = _stimulus_events("Image|Movie|Instruction")
_STUDIO_3: Roles = {
    "time": "recording timestamp",
    "participant": "participant name",
    "recording": "recording name",
    "stimulus": "media name",
    "message": ("external event", "studio event"),
    "message_value": ("external event value", "studio event data"),
    "event": "studio event",
    "event_value": "studio event data",
    "size": "recording resolution",
}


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
    both = eyes(point="gaze point @ # (dacs px)?", distance="eye position @ z (dacs mm)?")
    screen = Dialect(
        "Tobii Pro Lab",
        shared | pupils | both | point("gaze point # (dacs px)?"),
        needs=("time", "gaze point (left|right)? x (dacs px)?"),
        pupil_units={"pupil diameter.*": "mm"},
        merged_decides=True,
        sample_rows={
            "sensor": "^eye ?tracker",
            "eyetracker timestamp .*": FILLED,
            "validity (left|right)": FILLED,
            "event": EMPTY,
        },
        no_name=("Eyetracker Calibration",),
        stimulus_events=_stimulus_events(r"\w*Stimulus|Text"),
        glasses=r"(?i)[\t,;\"](gyroscope|accelerometer|magnetometer|gyro x|pupil position left x)\b",
    )
    camera: Roles = {"width": "recording media width (px)?", "height": "recording media height (px)?"}
    fixations: Roles = {"duration": "(gaze|eye movement) event duration (ms)?", "index": "eye movement type index"}
    on_screen = replace(
        screen,
        format="Tobii Pro Lab fixations",
        kind="fixations",
        columns=shared | fixations | point("fixation point # (dacs px)?"),
        needs=("time", "duration", "x", "index", "eye movement type"),
        duration_unit="ms",
        sample_rows={"eye movement type": "^fixation"},
    )
    return [
        replace(
            screen,
            format="Tobii Pro Lab, glasses",
            columns=shared | pupils | camera | point("gaze point # (mcs px)?"),
            needs=("time", "x", "gaze point (3d x .*|x mcs px)|recording media name"),
            without="gaze point x dacs px|presented .*",
            scene_camera=True,
        ),
        screen,
        replace(
            on_screen,
            format="Tobii Pro Lab fixations, glasses",
            columns=shared | fixations | camera | point("fixation point # (mcs px)?"),
            needs=(*on_screen.needs, "fixation point x mcs px|recording media name"),
            without="fixation point x dacs px|presented .*",
            scene_camera=True,
        ),
        on_screen,
    ]


def _tobii_studio_and_sdk() -> list[Dialect]:
    both = eyes(point="gaze point # @", valid="validity @", pupil="pupil (size)? @|@ pupil")
    log = Dialect(
        "Tobii SDK log",
        both | {"time": "time stamp", "message": "event"},
        needs=("time", "gaze point x (left|right|l|r)"),
        valid=(0, 1),  # how unsure the tracker is, up to 4; the Pro SDK has a flag instead
        lost=(-1,),
        sample_rows={"validity (left|right|l|r)": r"^\d", "event": EMPTY},
    )
    studio: Roles = {"message": "event", "message_value": "descriptor", "stimulus": "stimuli name"}
    studio_3 = _STUDIO_3 | eyes(
        point="gaze point @ # adcs px", valid="validity @", pupil="pupil @", distance="eye pos @ z adcs mm"
    )
    fractions = Dialect(
        "Tobii SDK log",
        {"time": ("system time stamp", "device time stamp", "time (stamp)? ([mu]?s)?", "tet time", "rt time")}
        | eyes(
            point="@ (eye)? gaze (point)? (position)? on display area #?|gaze point position display # @ eye",
            valid="@ (eye)? gaze point valid(ity)?|gaze point validity @ eye",
            pupil="@ (eye)? pupil diameter|pupil diameter @ eye",
        ),
        needs=("time", "left_x"),
        units="normalized",
        lost=(-1,),
        pupil_units={".*(pupil diameter|diameter pupil).*": "mm"},
    )
    old_names = eyes(
        point="@ gaze (pos|point) 2d #|# gaze pos @ eye",
        valid="@ validity|validity @ eye",
        pupil="@ (eye)? pupil (dm|diameter)?|diameter pupil @ eye",
    )
    old_fractions = replace(fractions, columns=fractions.columns | old_names, valid=(0, 1))
    pygaze = replace(log, format="Tobii SDK log, PyGaze", messages_tear_rows=True)
    # PsychoPy's controllers write the window's units, without naming them.
    controller = replace(log, preamble="Session Start", valid=None, units=None, origin=None)
    return [
        replace(
            log,
            format="Tobii Studio",
            columns=studio_3 | point("gaze point # adcs px"),
            needs=("time", "gaze point (left|right)? x adcs px"),
            time_unit="ms",
            sample_rows={"validity (left|right)": r"^\d", "eye tracker timestamp": FILLED, "studio event": EMPTY},
            stimulus_events=_STUDIO_EVENTS,
        ),
        replace(
            log,
            format="Tobii Studio",
            columns=log.columns | studio | point("gaze point #"),
            needs=("time", "gaze point x (left|right|l|r)?", "number|date time stamp|cam x .*|stimuli name|event key"),
            time_unit="ms",
            lost=(-1, 0),
            no_name=("No media",),
            stimulus_events=_STUDIO_EVENTS,
        ),
        replace(pygaze, needs=(*log.needs, "pupil validity left", "event"), valid=None),
        replace(pygaze, preamble="pygaze"),
        replace(controller, needs=(*log.needs, "event"), messages_between_samples=True),
        # In this layout a block's events follow its samples, as rows of a time and a text.
        replace(controller, columns={**log.columns, "message": 1}, message_rows={"validity left": EMPTY}),
        replace(log, units=None, origin=None),
        _e_prime(fractions, "gaze point position display x left eye"),
        _e_prime(old_fractions, "x gaze pos left eye"),
        fractions,
        old_fractions,
    ]


def _e_prime(dialect: Dialect, sign: str) -> Dialect:
    """E-Prime's own columns are followed by whichever the experiment adds."""
    return replace(
        dialect,
        format="Tobii SDK log, E-Prime",
        columns=dialect.columns | {"stimulus": PICTURE},
        needs=(*dialect.needs, sign),
        own_columns=r"id|\w*time(stamp\w*|micro)?|cursor [xy]|\w*(left|right) eye\w*",
    )


def _tobii_studio_fixations() -> list[Dialect]:
    """Their positions count from the picture's corner."""
    columns: Roles = {"time": "timestamp", "duration": "fixation duration", "index": "fixation index"}
    columns |= {"participant": ("participant", "user"), "x_offset": "media pos x", "y_offset": "media pos y"}
    studio = Dialect(
        "Tobii Studio fixations",
        columns | point("mapped fixation point #"),
        needs=("time", "duration", "x"),
        kind="fixations",
        time_unit="ms",
        sample_rows={"fixation duration": r"\d"},
        no_name=("No media",),
    )
    offsets: Roles = {"x_offset": "media pos x adcs px", "y_offset": "media pos y adcs px"}
    fixations: Roles = {"duration": "gaze event duration", "index": "fixation index"}
    clear_view: Roles = {"time": "timestamp", "duration": "duration", "index": "fix number"}
    return [
        studio,
        replace(
            studio,
            columns=_STUDIO_3 | offsets | fixations | point("fixation point # mcs px"),
            needs=(*studio.needs, "index"),
            sample_rows={"fixation index": r"\d"},
            stimulus_events=_STUDIO_EVENTS,
        ),
        replace(studio, columns=clear_view | point("gaze point #"), needs=(*studio.needs, "index")),
    ]


TOBII = [*_tobii_studio_and_sdk(), *_tobii_studio_fixations(), *_tobii_pro_lab()]
