"""A study tried on simulated learners, through the service's own station and recorder, without waiting for time."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from streamgaze.commands import Confirm, EndTrial, Finish, SetParticipant, StartTrial
from streamgaze.engine import Engine
from streamgaze.errors import OutputError, StudyError
from streamgaze.events import Event, Trigger, TriggerWithheld
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import layout_for
from streamgaze.live.arms import Arms
from streamgaze.live.publisher import Channel
from streamgaze.live.recorder import Recorder
from streamgaze.live.sessions import SessionNames
from streamgaze.live.station import Station
from streamgaze.settings.parsing import choices
from streamgaze.settings.source import Source
from streamgaze.study import Study
from streamgaze_drivers.simulator import SCREEN, SKILLS, STIMULUS, Solver
from streamgaze_drivers.simulator.attempt import Attempt
from streamgaze_drivers.simulator.solver import REACTION_S

_RATE_HZ = 60
_CHUNK = int(REACTION_S * _RATE_HZ) - 1  # so that a hint is seen before the first sample that it could change
_PAUSE = _RATE_HZ // 4
_LAPSE_AT_S = (2.0, 8.0)
_CHANNELS = (("x", "ScreenX", "pixels"), ("y", "ScreenY", "pixels"), ("pupil", "Diameter", "millimeters"))
_STREAM = (
    f"<info><name>simulated</name><type>Gaze</type><channel_count>3</channel_count><nominal_srate>{_RATE_HZ}"
    "</nominal_srate><channel_format>float32</channel_format><desc><channels>"
    + "".join(f"<channel><label>{a}</label><type>{b}</type><unit>{c}</unit></channel>" for a, b, c in _CHANNELS)
    + "</channels></desc></info>"
)


class Truth(NamedTuple):
    """How a trial in which the hint fired would have ended with it, and without."""

    correct_with: bool
    correct_without: bool


def rehearse(
    study: Study,
    folder: Path,
    participants: int,
    trials: int,
    heeds: float,
    *,
    hint: str = "hint",
    seed: int = 0,
    log: Callable[[str], None] = lambda _: None,
) -> list[Truth]:
    """Record each learner's session in a new `folder`, which also gets the list of their arms.

    Two in three eliminate options throughout, and the others lapse into that in half of their trials. Each follows
    the trigger `hint` with a probability of their own, which is `heeds` on average.
    """
    _check(study, folder, hint)
    random, names, engine = Random(f"rehearsal {seed}"), SessionNames(folder, ""), Engine(study)
    session = names.new()
    writer, channel = Recorder(engine, "main", names.path_of(session), names.path_of), _Firings(hint)
    arms = Arms(study.settings.arms, folder / "arms.jsonl", random) if study.settings.arms else None
    try:
        lab = _Lab(Station(engine, channel, writer, session, names, None, log, arms), channel)
        for number in range(1, participants + 1):
            strategy = "constructive" if random.random() < 1 / 3 else "elimination"
            own_heeds = heeds + min(heeds, 1 - heeds) * random.uniform(-1, 1)
            solver = Solver(random.randrange(10_000, 2**40), strategy, random.choice(SKILLS), own_heeds)
            lab.seat(f"simulated-{number}", random.getrandbits(48))
            for trial in range(1, trials + 1):
                lapses = strategy == "constructive" and random.random() < 0.5
                lab.run_trial(solver, trial, random.uniform(*_LAPSE_AT_S) if lapses else None)
            writer.flush()
            writer.sync()
        lab.finish()
    finally:
        writer.close()
    return lab.truths


def _check(study: Study, folder: Path, hint: str) -> None:
    if hint not in study.settings.triggers:
        raise StudyError(f"The study has no trigger {hint!r}. {choices(hint, list(study.settings.triggers))}")
    if not study.settings.screen or study.settings.screen.size_px != SCREEN.size_px:
        raise StudyError("The simulated learners solve the bundled matrix puzzle. Use its [screen] and its AOIs.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder} is in use, and simulated sessions must not mix with others. Give a new folder.")


class _Firings(Channel):
    """Stands for the task's connection, and keeps the hint's firings."""

    def __init__(self, hint: str) -> None:
        self.station, self.subscribers, self._hint, self._next = "main", [], hint, 0
        self.firings: list[Trigger | TriggerWithheld] = []

    def publish(self, events: list[Event]) -> None:
        self.firings += [e for e in events if isinstance(e, Trigger | TriggerWithheld) and e.name == self._hint]


class _Lab:
    """The tracker and the task."""

    def __init__(self, station: Station, channel: _Firings) -> None:
        self.truths: list[Truth] = []
        self._station, self._firings, self._sent = station, channel.firings, 0
        stream = StreamDescription.from_xml(_STREAM)
        self._layout = layout_for(stream, Source(), SCREEN)
        assert station.writer
        station.writer.begin_stream(stream, self._layout)

    @property
    def _now_s(self) -> float:
        return 100 + self._sent / _RATE_HZ

    def seat(self, participant: str, seed: int) -> None:
        self._station.command(self._station.with_arm(SetParticipant(self._now_s, participant, seed=seed)))

    def run_trial(self, solver: Solver, number: int, change_at_s: float | None) -> None:
        attempt, start_s, is_first = Attempt(solver, number, _RATE_HZ, change_at_s), self._now_s, True
        self._firings.clear()
        self._station.command(StartTrial(start_s, str(number), STIMULUS))
        while not attempt.is_over:
            self._send(attempt.take(_CHUNK))
            while self._firings:
                firing = self._firings.pop(0)
                hint_s = firing.time_s - start_s
                if is_first:
                    self.truths.append(Truth(solver.hinted(attempt.trial, hint_s).correct, attempt.trial.correct))
                    is_first = False
                if isinstance(firing, Trigger):
                    attempt.hint(hint_s)
                    self._station.command(Confirm(firing.time_s + 1 / _RATE_HZ, firing.name))
        answer = {"correct": attempt.trial.correct, "rt_s": round(self._now_s - start_s, 3)}
        self._station.command(EndTrial(self._now_s, dict(answer)))
        self._send(np.full((_PAUSE, 3), np.nan))

    def finish(self) -> None:
        self._station.command(Finish(self._now_s))

    def _send(self, rows: np.ndarray) -> None:
        time_s = 100 + (self._sent + np.arange(len(rows))) / _RATE_HZ
        self._sent += len(rows)
        self._station.chunk(time_s, rows.astype(np.float32), self._layout, 0.0)
