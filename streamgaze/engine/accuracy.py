"""Whether the participant's gaze was last found to be where they looked."""

from streamgaze.commands import History
from streamgaze.events import DriftChecked, Event, Validated
from streamgaze.settings.validation import ValidationSettings

_DRIFTED = "Drift check failed"


class Accuracy:
    """A failed validation stands until one passes. A failed drift check also goes with the next good check.

    `validation_deg` is the mean error of the latest validation, after any correction that it made.
    """

    def __init__(self, limits: ValidationSettings) -> None:
        self.validation_deg: float | None = None
        self._max_deg = limits.max_worst_accuracy_deg
        self._of_validation: str | None = None
        self._of_check: str | None = None
        self._was_validated = False

    @property
    def problem(self) -> str | None:
        return self._of_validation or self._of_check

    def restore(self, history: History) -> None:
        """Take up what stood before a restart, unless there has been a validation since."""
        if not self._was_validated:
            self.validation_deg, problem = history.validation_deg, history.accuracy_problem
            if problem and problem.startswith(_DRIFTED):
                self._of_check = problem
            else:
                self._of_validation = problem

    def take(self, event: Event) -> None:
        if type(event) is Validated:
            after = "; gaze was then corrected, and not validated again" * event.corrected
            self._of_validation = None if event.passed else f"Validation failed: {event.problem}{after}"
            self._of_check, self._was_validated = None, True
            left_deg = event.corrected_accuracy_deg
            self.validation_deg = event.accuracy_deg if left_deg is None else left_deg
        elif type(event) is DriftChecked and event.accuracy_deg is not None:  # without gaze it says nothing
            is_off = event.accuracy_deg > self._max_deg and not event.corrected
            words = f"{_DRIFTED}: gaze is {event.accuracy_deg:.1f}° off, over {self._max_deg:g}°"
            self._of_check = words if is_off else None
