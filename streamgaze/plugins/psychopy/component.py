"""The Gaze Trial component of PsychoPy's Builder: its form, and the lines that it adds to the script."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from psychopy.experiment.components import BaseComponent, BaseVisualComponent, Param

from streamgaze import DEFAULT_ADDRESS
from streamgaze.settings.parsing import choices

# A parameter's name, to its tab, label, default and hint.
_FORM = {
    "aois": ("Basic", "AOIs", "", "Components of this routine, such as: question, option_*. Each counts while shown."),
    "trial": ("Basic", "Trial", "", "The trial's name, such as $puzzle. Blank numbers the trials."),
    "stimulus": ("Basic", "Stimulus", "", "Which of the study's stimuli is shown. Blank if the study has no AOI file."),
    "variables": ("Basic", "Variables", "*", "Which columns of the trial's row to keep, such as: level, key_resp.*"),
    "participant": ("Basic", "Participant", "$expInfo.get('participant')", "Who is looking."),
    "study": ("Service", "Study file", "", "Runs streamgaze with this study. Blank joins a `streamgaze run`."),
    "address": ("Service", "Address", DEFAULT_ADDRESS, "Where the service listens."),
    "station": ("Service", "Station", "", "This seat's name, if the service has several."),
}
_EACH_TRIAL = ("trial", "stimulus")


class GazeTrialComponent(BaseComponent):
    """Makes its routine a streamgaze trial, with components as AOIs and the scores in the data file.

    A trigger starts another component with a condition such as `gaze.fired("hint")`.
    """

    categories = ["Eyetracking"]
    targets = ["PsychoPy"]
    plugin = "streamgaze"
    label = "Gaze Trial"
    tooltip = "Gaze Trial: live AOI measures, scores and triggers from streamgaze"
    iconSVG = Path(__file__).parent / "icons/gaze_trial.svg"
    iconFile = iconSVG.with_suffix(".png")  # Builder looks for it in the subfolder of its theme

    def __init__(self, exp: Any, parentName: str, name: str = "gaze", **values: str) -> None:
        super().__init__(exp, parentName, name=name)
        self.type = "GazeTrial"
        # Without a start and stop of its own it lasts as long as its routine, and never keeps it going.
        self.params: dict[str, Any] = {key: self.params[key] for key in ("name", "disabled")}
        self.order = ["name", *_FORM]
        for key, (tab, label, default, hint) in _FORM.items():
            kind = "file" if key == "study" else "str"
            updates = "set every repeat" if key in _EACH_TRIAL else "constant"
            self.params[key] = Param(
                values.get(key, default),
                valType=kind,
                inputType="file" if kind == "file" else "single",
                categ=tab,
                updates=updates,
                allowedUpdates=[],
                canBePath=kind == "file",
                direct=key not in ("aois", "variables"),
                label=label,
                hint=hint,
            )

    def writePreCode(self, buff: Any) -> None:
        # Builder reports any error in writing a script as a crash of PsychoPy, and hides the message. So the script
        # itself stops, before it opens a window, and Runner shows why.
        shown = self._visual_components()
        for pattern in self._aoi_patterns():
            if not any(fnmatchcase(name, pattern) for name in shown):
                problem = f"{self.name}: the routine {self.parentName} has no enabled visual component {pattern!r}. "
                buff.writeIndented(f"raise SystemExit({problem + choices(pattern, shown)!r})\n")

    def writeInitCode(self, buff: Any) -> None:
        options = ", ".join(f"{key}={self._code(key)}" for key in ("participant", "study", "address", "station"))
        buff.writeIndented("from streamgaze.plugins.psychopy.builder import GazeTrial, exit_calls\n")
        buff.writeIndented(f"{self.name} = GazeTrial(win, thisExp, exit_calls(globals()), {self.name!r}, {options})\n")

    def writeRoutineStartCode(self, buff: Any) -> None:
        given = self._code("trial"), self._code("stimulus"), self._aois(), repr(_listed(self.params["variables"].val))
        buff.writeIndented(f"{self.name}.start({', '.join(given)})\n")

    def writeRoutineEndCode(self, buff: Any) -> None:
        buff.writeIndented(f"{self.name}.end()\n")

    def _code(self, key: str) -> str:
        return "None" if self.params[key].val in ("", None) else str(self.params[key])

    def _aois(self) -> str:
        listed = str(self.params["aois"].val or "").strip()
        if listed.startswith("$"):
            return listed[1:]
        shown = self._visual_components()
        names = [name for pattern in self._aoi_patterns() for name in shown if fnmatchcase(name, pattern)]
        return f"[{', '.join(dict.fromkeys(names))}]"

    def _aoi_patterns(self) -> list[str]:
        """What the field AOIs lists, unless it holds code."""
        listed = str(self.params["aois"].val or "").strip()
        return [] if listed.startswith("$") else _listed(listed)

    def _visual_components(self) -> list[str]:
        return [part.name for part in self.exp.routines[self.parentName] if isinstance(part, BaseVisualComponent)]


def _listed(text: object) -> list[str]:
    return str(text or "").replace(",", " ").replace(";", " ").split()
