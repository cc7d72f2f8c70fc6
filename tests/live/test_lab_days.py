"""Random days in a lab, played through the real service. The day keeps its own account of what really happened."""

import json
import os
import random
import warnings
from bisect import bisect_right
from collections import Counter, deque
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np
import pytest
from support.scripted import only
from support.simulated_lab import TICK_S, Lab

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.analysis.running import events_of
from streamgaze.commands import SetParticipant
from streamgaze.data import Samples
from streamgaze.fixtures import MATRICES
from streamgaze_drivers.simulator import Solver

DAYS = int(os.environ.get("STREAMGAZE_LAB_DAYS", 6))
DAY_S = 150
PEOPLE = ("Ada", "Grace", "Hedy")


@cache
def solver_gaze():
    gaze = Solver(1, "elimination").trial().gaze(round(1 / TICK_S))
    return np.column_stack([gaze.x_px, gaze.y_px]).tolist()


@dataclass
class TrueTrial:
    person: str
    sender: object
    start_s: float
    end_s: float = inf
    spoilt_by: str | None = None  # a reason why it must not count
    disturbed: bool = False  # whether it may fail to count, for its gaze


class Day:
    """A task, which is a client or sends markers, the experimenter's client, a tracker, and what befalls them."""

    def __init__(self, seed, study, patch):
        self.rng, self.lab = random.Random(seed), Lab(study, patch, self.deliver)
        self.trials, self.running, self.diary = [], None, []  # a failing test prints the diary
        self.changes = []  # when each person was named
        self.sent_s, self.recordable = [], set()  # each sample's stamp by its number, and those that must be on disk
        self.overdue_s = set()  # the stamps of samples that came after `late_s`
        self.unknown_s = []  # the spans in which the service can't yet know of a change of participant
        self.gaze_held, self.markers_held = deque(), deque()
        self.held_until_s = self.lost_until_s = self.disturbed_until_s = self.delivered_s = 0.0
        self.marker_run, self.runs, self.clients = 0, 0, []
        self.one_file = self.rng.random() < 0.2
        self.start_service()
        self.desk, self.task, self.kill_task = self.connect()[0], *self.connect()
        self.change_participant()

    def play(self):
        weights = {
            self.start_trial: 10,
            self.end_trial: 8,
            self.change_participant: 3,
            self.marker_changes_participant: 1,
            self.second_client_starts_a_trial: 1,
            self.tracker_restarts: 0.5,
            self.task_crashes: 1.5,
            self.service_restarts: 2,
            self.service_freezes: 1,
            self.gaze_is_held_up: 3,
            self.gaze_drops_out: 1,
        }
        while self.lab.now_s < 1000 + DAY_S:
            self.wait(self.rng.choice([0, 0.1, 0.5, 2, 4]) * self.rng.random())
            self.do(self.rng.choices(list(weights), list(weights.values()))[0])
        self.do(self.end_trial)
        self.wait(8)
        self.lab.stop_service()

    def do(self, action):
        self.diary.append(f"{self.lab.now_s:.3f} {action.__name__}")
        action()
        self.lab.now_s += 0.001
        self.lab.turn()

    def wait(self, for_s):
        for _ in range(round(for_s / TICK_S)):
            self.lab.tick()
            for client in self.rng.sample(self.clients, len(self.clients)):
                client.poll()

    def deliver(self):
        lab, now_s = self.lab, self.lab.now_s
        if now_s > self.lost_until_s:
            self.sent_s.append(now_s - 0.001)
            point = solver_gaze()[len(self.sent_s) % len(solver_gaze())]
            self.gaze_held.append(([*point, float(len(self.sent_s))], self.sent_s[-1]))
        is_awaited = now_s - self.delivered_s < 9  # after that, the service gives the stream up
        while self.gaze_held and (now_s > self.held_until_s or not lab.gaze):
            sample = self.gaze_held.popleft()
            if lab.gaze:
                lab.gaze.queue.append(sample)
                self.delivered_s = now_s
                if now_s - sample[1] < (3 if is_awaited else 0.1):
                    self.recordable.add(int(sample[0][2]))
                else:
                    self.overdue_s.add(sample[1])
        while self.markers_held and self.markers_held[0][0] <= now_s:
            lab.markers.queue.append(self.markers_held.popleft()[1])

    def connect(self):
        client, kill = self.lab.client()
        self.clients.append(client)
        return client, kill

    def start_service(self):
        self.runs += 1
        self.unknown_s.append((self.lab.now_s, self.lab.now_s + 0.2))  # until the clients have found it
        self.lab.start_service(self.lab.study.folder / f"recordings/run-{self.runs}.xdf" if self.one_file else True)
        self.lab.connect_gaze()
        self.lab.connect_markers(f"markers-{self.marker_run}")
        self.wait(0.2)

    def mark(self, text):
        """Markers keep their order, and come up to 0.6 s late."""
        due_s = self.lab.now_s + self.rng.choice([0, 0.05, 0.6]) * self.rng.random()
        self.markers_held.append((due_s, ([text], self.lab.now_s)))

    def let_markers_arrive(self):
        while self.markers_held or self.lab.now_s < self.lab.frozen_until_s + 0.1:
            self.wait(TICK_S)
        self.wait(0.1)

    def overtakes_markers(self, sender):
        """A trial whose markers are still on their way can't be whole once someone else has gone on."""
        overtakes = bool(self.markers_held) and not isinstance(sender, str)
        for trial in self.trials if overtakes else ():
            trial.disturbed |= isinstance(trial.sender, str) and trial.end_s > self.lab.now_s - 1
        return overtakes

    def spoil(self, reason):
        if self.running:
            self.running.spoilt_by = self.running.spoilt_by or reason

    def disturb(self, for_s):
        self.disturbed_until_s = max(self.disturbed_until_s, self.lab.now_s + for_s)
        for trial in self.trials:
            trial.disturbed |= trial.end_s > self.lab.now_s - 3

    # What may happen

    def start_trial(self, sender=None):
        last = self.running
        if self.trials and self.lab.now_s < self.trials[-1].start_s + 0.2:  # it would be taken for a doubled start
            return
        if sender is None:
            sender = self.task if self.rng.random() < 0.6 or not self.lab.markers else f"markers-{self.marker_run}"
            sender = last.sender if last and last.sender in (self.task, f"markers-{self.marker_run}") else sender
        if isinstance(sender, str) and not self.lab.markers:
            return
        name, trial = self.rng.choice("123"), TrueTrial(self.changes[-1][1], sender, self.lab.now_s)
        trial.disturbed = trial.start_s < self.disturbed_until_s
        if last:
            if last.sender != sender:
                self.spoil("another task")
                trial.disturbed = True  # under the same name, it is taken for the rest of the last
            last.end_s = self.lab.now_s
        trial.disturbed |= self.overtakes_markers(sender)
        if isinstance(sender, str):
            self.mark(f"start_trial {name} matrix serial={len(self.trials)}")
        else:
            sender.start_trial(name, "matrix", variables={"serial": len(self.trials)})
        self.trials.append(trial)
        self.running = trial

    def end_trial(self):
        if not (trial := self.running):
            return
        if trial.sender == f"markers-{self.marker_run}" and self.lab.markers:
            self.mark("end_trial")
        elif trial.sender in self.clients:
            trial.sender.end_trial(wait=False)
        else:
            return
        trial.end_s, self.running = self.lab.now_s, None

    def second_client_starts_a_trial(self):
        self.start_trial(self.desk)

    def marker_changes_participant(self):
        """It counts from its arrival, and the gaze until then may be either person's."""
        began_s = self.lab.now_s
        self.change_participant(lambda name: self.mark(json.dumps({"type": "SetParticipant", "participant": name})))
        self.start_trial(f"markers-{self.marker_run}")
        self.disturb(0.7)
        self.let_markers_arrive()
        self.unknown_s.append((began_s, began_s + 0.7))

    def change_participant(self, name_them=None):
        person = self.rng.choice(PEOPLE)
        (name_them or self.rng.choice([self.desk, self.task]).set_participant)(person)
        self.diary[-1:] = [f"{line} {person}" for line in self.diary[-1:]]
        if not self.changes or person != self.changes[-1][1]:
            self.spoil("another participant")
            self.overtakes_markers(None)
            if self.running:
                self.running.end_s, self.running = self.lab.now_s, None
            self.changes.append((self.lab.now_s, person))

    def task_crashes(self):
        self.let_markers_arrive()
        if self.running and self.running.sender is not self.desk:
            self.spoil("a crash")
        self.task.sync()
        self.kill_task()
        self.clients.remove(self.task)
        self.marker_run += 1
        self.wait(self.rng.uniform(0, 1))
        self.lab.connect_markers(f"markers-{self.marker_run}")
        self.task, self.kill_task = self.connect()
        self.wait(0.1)

    def service_restarts(self):
        self.let_markers_arrive()
        self.spoil("a restart")
        self.disturb(0)
        killed = self.rng.random() < 0.5
        self.diary[-1] += " killed" * killed
        self.lab.stop_service(killed)
        if killed:
            self.recordable -= {n for n in self.recordable if self.sent_s[n - 1] > self.lab.now_s - 4}
        for _ in range(self.rng.choice([0, 0, 1, 2])):
            self.wait(self.rng.uniform(0.1, 1))
            self.do(self.rng.choice([self.start_trial, self.end_trial, self.change_participant]))
            self.disturb(0)
        self.wait(self.rng.uniform(1, 2))
        self.start_service()
        self.disturb(0.5)

    def tracker_restarts(self):
        self.let_markers_arrive()
        self.gaze_held.clear()
        self.gaze_drops_out()
        self.wait(0.4)
        self.lab.connect_gaze()

    def service_freezes(self):
        self.lab.frozen_until_s = self.lab.now_s + self.rng.uniform(0.3, 3)

    def gaze_is_held_up(self):
        for_s = self.rng.choice([0.7, 1.5, 2.5, 6]) if not self.gaze_held else 0
        self.held_until_s = max(self.held_until_s, self.lab.now_s + for_s)
        self.diary[-1] += f" {for_s}"
        if for_s > 3:
            self.disturb(for_s)

    def gaze_drops_out(self):
        self.lost_until_s = self.lab.now_s + self.rng.uniform(0.5, 5)
        self.disturb(self.lost_until_s - self.lab.now_s + 3)

    def people_at(self, time_s):
        """Whoever sat there then. A change takes a moment to reach the service."""
        if any(start_s <= time_s < end_s for start_s, end_s in self.unknown_s):
            return set(PEOPLE)
        times_s = [at_s for at_s, _ in self.changes]
        return {self.changes[max(bisect_right(times_s, time_s + by_s) - 1, 0)][1] for by_s in (-0.1, -0.05, 0)}


@pytest.fixture(params=range(DAYS))
def day(request, tmp_path_factory):
    study = sg.Study.load(MATRICES / "study.toml")
    study.folder = tmp_path_factory.mktemp("day")
    with pytest.MonkeyPatch.context() as patch:
        day = Day(request.param, study, patch)
        day.play()
    day.paths = sorted(study.folder.glob("recordings/*.xdf"), key=lambda path: sg.open_recording(path).started)
    day.sent = [event for path in day.paths for event in sg.open_recording(path).sent()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        day.tables = sg.analyze(day.paths)
    return day


@pytest.mark.not_on_wine
def test_a_lab_day(day):
    print(*day.diary, sep="\n")
    assert not [line for line in day.lab.said if "internal error" in line]
    keys_are_unique(day)
    every_sample_is_in_the_right_persons_session(day)
    each_trial_is_its_persons_and_counts_only_if_it_was_whole(day)
    only_complete_trials_are_pooled(day)
    each_file_alone_gives_what_was_sent(day)


def keys_are_unique(day):
    live = [result.key for result in only(day.sent, ev.TrialResult)]
    analysed = day.tables["trials"].select("participant", "session", "trial").rows()
    assert len(set(live)) == len(live) and len(set(analysed)) == len(analysed)
    assert not (lacking := {key for key in live if key[0]} - set(analysed)), lacking


def every_sample_is_in_the_right_persons_session(day):
    recorded = Counter()
    for path in day.paths:
        items = list(sg.open_recording(path).items())
        for item in only(items, Samples):
            recorded.update(item.pupil.astype(int).tolist())
        if day.one_file:
            continue
        named = {item.participant for item in only(items, SetParticipant)} - {None}
        assert {person for person in PEOPLE if person.encode() in path.read_bytes()} == named, path.name
        assert len(named) <= 1, path.name
        strays_s = [t for item in only(items, Samples) for t in item.time_s if not named <= day.people_at(t)]
        assert not strays_s, (path.name, named, strays_s[0], strays_s[-1])
    assert set(recorded.values()) == {1}
    assert not (missing_s := [day.sent_s[n - 1] for n in sorted(day.recordable - recorded.keys())]), missing_s
    for person, onset_ms in day.tables["fixations"].select("participant", "onset_ms").rows():
        assert person not in PEOPLE or person in day.people_at(onset_ms / 1000), (person, onset_ms)


def each_trial_is_its_persons_and_counts_only_if_it_was_whole(day):
    live = [
        (r.variables["serial"], r.participant, r.status, r.quality and r.quality.samples)
        for r in only(day.sent, ev.TrialResult)
    ]
    analysed = day.tables["trials"].select("serial", "participant", "status", "samples").rows()
    for rows in (live, analysed):
        for serial, person, status, samples in rows:
            truth = day.trials[serial]
            if status == "complete":
                assert (person, truth.spoilt_by) == (truth.person, None), (person, serial, truth)
            if not (truth.spoilt_by or truth.disturbed) and truth.end_s > truth.start_s + 1:
                true_samples = sum(truth.start_s <= time_s < truth.end_s for time_s in day.sent_s)
                assert (status, samples) == ("complete", pytest.approx(true_samples, abs=3)), (status, samples, truth)
        counted = Counter(serial for serial, _, status, _ in rows if status == "complete")
        assert max(counted.values()) == 1
        sound = {n for n, t in enumerate(day.trials) if not (t.spoilt_by or t.disturbed) and t.end_s > t.start_s + 1}
        assert sound <= counted.keys()


def only_complete_trials_are_pooled(day):
    pooled = Counter()
    for event in day.sent:
        if isinstance(event, ev.TrialResult):
            result = event
        elif isinstance(event, ev.ParticipantScore):
            key = result.participant, result.session, event.model
            assert 0 <= event.n_trials - pooled[key] <= (result.status == "complete")
            pooled[key] = event.n_trials
    complete = Counter(day.tables["trials"].filter(status="complete")["participant"])
    for person, n_trials in day.tables["participant_scores"].select("participant", "n_trials").rows():
        assert n_trials <= complete[person]


def each_file_alone_gives_what_was_sent(day):
    kinds = ev.Trigger, ev.TrialEvent, ev.ParticipantSet, ev.ParticipantScore
    for path in day.paths:
        recording = sg.open_recording(path)
        sent = only(recording.sent(), *kinds)
        assert only(events_of(path), ev.Trigger) == only(sent, ev.Trigger)
        # Samples that came too late for the service count now. A killed service sent no result for its last trial.
        stamps_s = [time_s for item in only(recording.items(), Samples) for time_s in item.time_s]
        if not day.overdue_s.intersection(stamps_s):
            again = only(events_of(path, day.lab.study), *kinds)
            assert len(again) >= len(sent), path.name
            for pair in zip(again, sent, strict=False):
                assert pair[0] == pair[1], pair


# What the random days have found, each in short.


@pytest.fixture
def quiet_day(tmp_path, monkeypatch):
    study = sg.Study.load(MATRICES / "study.toml")
    study.folder = tmp_path
    day = Day(0, study, monkeypatch)
    day.wait(1)
    yield day
    day.lab.stop_service()


def test_a_late_marker_starts_no_trial_for_the_next_participant_and_ends_none_of_another_task(quiet_day):
    day, before_s = quiet_day, quiet_day.lab.now_s
    day.wait(0.2)
    day.desk.set_participant("next")
    day.wait(0.2)
    day.lab.markers.queue.append((["start_trial late"], before_s))
    day.wait(0.2)
    assert day.task.progress() is None
    before_s = day.lab.now_s
    day.wait(0.2)
    day.task.start_trial("own")
    day.wait(0.2)
    day.lab.markers.queue.append((["end_trial"], before_s))
    day.wait(1)
    result = day.task.end_trial()
    assert (result.status, result.time_s - result.start_s) == ("complete", pytest.approx(1.2, abs=0.05))


@pytest.mark.parametrize("first_back", ["task", "desk"])
def test_a_participant_named_while_there_was_no_service_outlasts_a_memory_of_the_last(quiet_day, first_back):
    day = quiet_day
    day.task.start_trial("old")
    day.wait(0.5)
    day.lab.stop_service(killed=True)
    day.desk.set_participant("next")
    day.wait(1)
    day.clients, day.lost_until_s = [getattr(day, first_back)], day.lab.now_s + 0.5
    day.start_service()
    day.clients = [day.task, day.desk]
    day.wait(1)
    assert (day.task.health.participant, day.task.health.trial) == ("next", None)


def test_participants_named_while_gaze_is_held_up_are_known_to_every_client_at_once(quiet_day):
    day = quiet_day
    day.held_until_s = day.lab.now_s + 2
    day.task.set_participant("mistyped")
    day.desk.set_participant("right")
    day.wait(TICK_S)
    day.lab.stop_service(killed=True)
    day.clients = [day.task]
    day.start_service()
    day.wait(0.5)
    assert day.task.health.participant == "right"
