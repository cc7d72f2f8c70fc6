"""Whether a trial counts. Live pooling, analysis, training and comparison all ask here."""

from typing import Literal, Protocol

from streamgaze.record.variables import Value

# What can be known of a trial before it has ended. The rest follows from its gaze.
Mark = Literal["resumed", "abandoned", "interrupted", "clock_drift", "excluded"]
TrialStatus = Literal["running", "complete", "poor_data", "no_gaze", Mark]

# The sender of the commands that come from the dashboard, which is no task and may be reloaded at any time.
EXPERIMENTER = "experimenter"
# The variable that holds the reason which the experimenter gave for an exclusion.
EXCLUDED_BECAUSE = "excluded_because"

WORDS: dict[TrialStatus, str] = {
    "running": "the trial has not ended",
    "poor_data": "the gaze data is poor",
    "no_gaze": "no gaze was tracked",
    "resumed": "the trial's start was not seen",
    "abandoned": "the task abandoned the trial",
    "interrupted": "the trial was interrupted",
    "clock_drift": "the tracker's clock drifted",
    "excluded": "the experimenter excluded the trial",
}


class _Record(Protocol):
    status: TrialStatus
    variables: dict[str, Value]


def why_left_out(trial: _Record) -> TrialStatus | None:
    """Why a trial doesn't count, or None if it does. It takes a `TrialInfo` or a `TrialResult`."""
    return None if trial.status == "complete" else trial.status


def reason_left_out(trial: _Record) -> str | None:
    """The same in words, with the experimenter's own reason for an exclusion."""
    if (status := why_left_out(trial)) is None:
        return None
    own = trial.variables.get(EXCLUDED_BECAUSE) if status == "excluded" else None
    return WORDS[status] if own is None else f"{WORDS[status]}: {own}"
