"""The validations that an EyeLink logs among its messages: a line for each eye, and one for each eye at each target."""

import re
from collections.abc import Iterable

from streamgaze.commands import ReportValidation
from streamgaze.record.validation import Eye, EyeMeasures, TargetMeasures

_NUMBER = r"(-?\d{1,6}(?:\.\d{0,6})?)"
_EYE = re.compile(rf"!CAL VALIDATION \S+ \S+ (LEFT|RIGHT)\s+(\w+)\s+ERROR\s+{_NUMBER} avg\.\s+{_NUMBER} max")
_TARGET = re.compile(
    rf"VALIDATE \S+ \d?POINT (\d{{1,3}})\s+(LEFT|RIGHT)\s+at {_NUMBER},\s*{_NUMBER}"
    rf"\s+OFFSET\s+{_NUMBER} deg\.\s+{_NUMBER},\s*{_NUMBER} pix"
)
_EYES: dict[str, Eye] = {"LEFT": "left", "RIGHT": "right"}
_TOGETHER_S = 0.5  # the lines of one validation are stamped a millisecond or two apart


def validations_in(messages: Iterable[tuple[float, str]]) -> list[ReportValidation]:
    """Figures and positions stay as the tracker gives them. Its mean need not be that of its targets."""
    reports: list[ReportValidation] = []
    for time_s, text in messages:
        if not re.match(r"!CAL\s+VALIDATION|VALIDATE\s", text):
            continue
        text = " ".join(text.split())
        last = reports[-1] if reports and abs(time_s - reports[-1].time_s) < _TOGETHER_S else None
        if found := _EYE.match(text):
            eye, measures = _EYES[found[1]], EyeMeasures(float(found[3]), float(found[4]), grade=found[2].lower())
            if last is None or last.problem or eye in last.eyes:
                reports.append(last := ReportValidation(time_s, {}, []))
            last.eyes[eye] = measures
        elif last and (found := _TARGET.match(text)):
            x_px, y_px, accuracy_deg, *error_px = map(float, found.groups()[2:])
            target = TargetMeasures(int(found[1]) + 1, _EYES[found[2]], x_px, y_px, accuracy_deg=accuracy_deg)
            target.error_x_px, target.error_y_px = error_px
            last.targets.append(target)
        elif text.startswith("!CAL"):
            problem = "it was aborted" if "ABORTED" in text else f"the tracker reported: {text}"
            reports.append(ReportValidation(time_s, {}, [], problem))
    return reports
