"""Other producers' streams, laid out as their sources lay them out. A lost eye is None."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import pylsl


@dataclass
class Producer:
    profile: str
    name: str
    labels: list[str]  # "label", or "eye label"
    row: Callable
    type: str = "Gaze"
    format: str = "float32"
    scene_camera: bool = False
    two_eyes: bool = True
    pupil: float | None = 3.5
    clock_s: float = 0.0

    def info(self, source_id=""):
        info = pylsl.StreamInfo(self.name, self.type, len(self.labels), 0, self.format, source_id)
        channels = info.desc().append_child("channels")
        for eye, _, label in (label.rpartition(" ") for label in self.labels):
            channels.append_child("channel").append_child_value("label", label).append_child_value("eye", eye)
        return info


def unit(point, lost=(nan, nan)):
    return [point[0] / 1920, point[1] / 1080] if point else [*lost]


def flag(point):
    return float(point is not None)


def titta(per_eye):
    def labels(eye):
        names = [f"{axis}.position_on_display_area.gaze_point" for axis in "xy"] + ["", "", "", "valid.gaze_point", ""]
        names += ["diameter.pupil", "", "", *(f"{axis}.position_in_user_coordinates.gaze_origin" for axis in "xyz")]
        return [name and f"{name}.{eye}_eye" for name in (*names, *[""] * (per_eye - len(names)))]

    def eye(point):
        return [*unit(point, (0, 0)), 1, 2, 3, flag(point), 1, 3.5, *[9] * (per_eye - 8)]

    return Producer(
        "titta",
        "Tobii_gaze",
        [*labels("left"), *labels("right"), ""],
        lambda a, b: [*eye(a), *eye(b), 0],
        format="double64",
    )


def sdk_labels():
    keys = [("gaze_origin_validity", 1), ("gaze_origin_in_user_coordinate_system", 3)]
    keys += [("gaze_origin_in_trackbox_coordinate_system", 3), ("gaze_point_validity", 1)]
    keys += [("gaze_point_in_user_coordinate_system", 3), ("gaze_point_on_display_area", 2)]
    keys += [("pupil_validity", 1), ("pupil_diameter", 1)]
    parts = ((key, size, eye, n) for key, size in keys for eye in ("left", "right") for n in range(size))
    return ["device_time_stamp", *(f"{eye}_{key}" + f"_{n}" * (size > 1) for key, size, eye, n in parts)]


def pupil_row(point, _):
    x, y = unit(point, (0.5, 0.5))
    return [0.9 if point else 0.3, x, 1 - y, *[0] * 15, 30, 30, 3.5, 3.5]


EYES = ("left", "right")
ONE_EYE = {"two_eyes": False, "pupil": None}
GLASSES = {"two_eyes": False, "scene_camera": True}
PRODUCERS = [
    Producer(
        "tobii-pro-app",
        "Tobii",
        [f"{eye}_{what}" for eye in EYES for what in ("x", "y", "pupil")],
        lambda a, b: [*unit(a), 3.5, *unit(b), 3.5],
    ),
    titta(18),
    titta(21),
    Producer(
        "tobii-script",
        "Tobii",
        sdk_labels(),
        lambda a, b: [*[1] * 15, flag(a), flag(b), *[1] * 6, *unit(a, (0, 0)), *unit(b, (0, 0)), 1, 1, 3.5, 3.5],
        type="ET",
    ),
    Producer(
        "tobii-stream-engine", "TobiiStreamEngine_gaze", ["", ""], lambda a, b: unit(a), "gaze", clock_s=7e5, **ONE_EYE
    ),
    Producer(
        "pupil-capture",
        "pupil_capture",
        ["confidence", "norm_pos_x", "norm_pos_y", *[""] * 15, *(f"diameter{n}_{d}d" for d in "23" for n in "01")],
        pupil_row,
        format="double64",
        **GLASSES,
    ),
    Producer("neon", "Phone_Neon Gaze", ["x", "y"], lambda a, b: a or [nan, nan], pupil=None, **GLASSES),
    Producer(
        "neon",
        "Phone_Neon Gaze",
        ["x", "y", *(f"{eye} {what}" for eye in EYES for what in ("PupilDiameter", *[""] * 6))],
        lambda a, b: [*(a or [nan, nan]), *[3.5, *[0] * 6] * 2],
        **GLASSES,
    ),
    Producer("pupil-relay", "pupil_labs_Gaze", ["x", "y"], lambda a, b: a or [nan, nan], pupil=None, **GLASSES),
    Producer(
        "gazepoint-filtered",
        "GazepointEyeTracker",
        [f"FPOG{what}" for what in ("X", "Y", "S", "D", "ID", "V")],
        lambda a, b: [*unit(a, (0.5, 0.5)), 1, 1, 1, flag(a)],
        "gaze",
        **ONE_EYE,
    ),
    Producer(
        "gazepoint-raw",
        "GazepointEyeTracker",
        [*(f"{eye}POG{what}" for eye in "FLR" for what in "XYV"), "LPD", "RPD", *[""] * 25],
        lambda a, b: [0, 0, 1, *unit(a, (0, 0)), flag(a), *unit(b, (0, 0)), flag(b), 3.5, 3.5, *[0] * 25],
        "gaze",
    ),
    Producer(
        "eyelink-app",
        "EyeLink",
        [*(f"{eye}Eye{axis}" for eye in EYES for axis in "XY"), "leftPupilArea", "rightPupilArea", *[""] * 4],
        lambda a, b: [*(a or (-32768, -32768)), *(b or (0, 0)), 3.5 * flag(a), 3.5 * flag(b), 38, 38, 0, 0],
        format="double64",
    ),
    Producer(
        "smi-iviewx",
        "iViewX",
        [f"{what}_{axis}_{eye}" for what in ("Screen", "Diameter", "Pupil", "Reflex") for eye in EYES for axis in "XY"]
        + ["Confidence_left", "Confidence_right"],
        lambda a, b: [*(a or (0, 0)), *(b or (0, 0)), *[3.5] * 12, 1, 1],
    ),
    Producer(
        "smi-iviewx-sdk",
        "iViewX",
        [*(f"Screen_{axis}_{eye}" for eye in EYES for axis in "XY"), "Diameter_left", "Diameter_right", *[""] * 7],
        lambda a, b: [*(a or (0, 0)), *(b or (0, 0)), 3.5, 3.5, *[0] * 7],
    ),
    Producer(
        "smi-glasses",
        "iViewNG-Gaze",
        [f"Screen_{axis}_{eye}" for eye in ("both", *EYES) for axis in "XY"]
        + ["Radius_left", "Radius_right", *[""] * 18],
        lambda a, b: [*(a or (0, 0)), 1, 1, 1, 1, 3.5, 3.5, *[0] * 18],
        **GLASSES,
    ),
]
