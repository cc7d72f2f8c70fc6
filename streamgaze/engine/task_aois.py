"""Which of the AOIs that a task sets belong to the trial that starts next."""

from collections import Counter, deque
from itertools import chain

from streamgaze.aoi.scene import Scene, StimulusAois
from streamgaze.commands import AwaitFixation, SetAois
from streamgaze.settings.aois import Aoi

JUST_BEFORE_S = 0.3
_MOVING_SETS = 3  # an AOI that is set this often in quick succession follows something in the running trial

AoiCommand = SetAois | AwaitFixation


class NextAois:
    """What the task has said of its AOIs since the last trial."""

    def __init__(self) -> None:
        self._aois: dict[str, list[Aoi]] = {}
        self._replaces = False
        self._set_alone: dict[str, bool] = {}
        self._awaited: set[str] = set()

    def take(self, command: AoiCommand) -> None:
        if isinstance(command, AwaitFixation):
            self._awaited.add(command.aoi)
            return
        by_name: dict[str, list[Aoi]] = {}
        for aoi in command.aois:
            by_name.setdefault(aoi.name, []).append(aoi)
        self._aois = by_name if command.replace else self._aois | by_name
        self._replaces |= command.replace
        self._set_alone |= dict.fromkeys(by_name, len(by_name) == 1)
        self._awaited -= by_name.keys()

    def scene(self, stimulus: StimulusAois, own: list[Aoi]) -> Scene:
        """The AOIs of the trial that starts now, with those that its start names.

        An AOI that was set by itself and then awaited is a fixation cross, and is dropped. Any other awaited AOI may be
        a part of the stimulus, such as its first word, so it stays and gives way to the others.
        """
        scene = Scene(stimulus)
        if not (self._aois or self._replaces or self._awaited or own):
            return scene
        crosses = {name for name in self._awaited if self._set_alone.get(name)}
        kept = [aois for name, aois in self._aois.items() if name not in crosses]
        scene.set(0.0, list(chain(*kept)), drop_others=self._replaces and bool(kept or not self._aois))
        scene.yielding = set(self._awaited)
        scene.set(0.0, own, drop_others=False)
        return scene


class RecentAois:
    """The latest commands of a running trial, with their times from its start."""

    def __init__(self) -> None:
        self._commands: deque[tuple[float, AoiCommand]] = deque()

    def add(self, time_s: float, command: AoiCommand) -> None:
        while self._commands and self._commands[0][0] < time_s - 2 * JUST_BEFORE_S:
            self._commands.popleft()
        self._commands.append((time_s, command))

    def just_before(self, end_s: float) -> list[tuple[float, AoiCommand]]:
        """Those that prepare a trial which starts at `end_s`: nearer to it than to their own trial's start."""
        recent = [(at_s, command) for at_s, command in self._commands if at_s > end_s - 2 * JUST_BEFORE_S]
        sets = Counter(name for _, command in recent for name in _names(command))
        return [
            (at_s, command)
            for at_s, command in recent
            if at_s > max(end_s - JUST_BEFORE_S, end_s / 2) and all(sets[n] < _MOVING_SETS for n in _names(command))
        ]


def _names(command: AoiCommand) -> set[str]:
    return {aoi.name for aoi in command.aois} if isinstance(command, SetAois) else set()
