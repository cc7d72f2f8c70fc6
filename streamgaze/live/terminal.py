"""A station at a glance, in a terminal. Where output isn't a terminal, only the lines that scroll are written."""

from collections import deque

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from streamgaze import events as ev
from streamgaze.client import Client
from streamgaze.record.status import WORDS, why_left_out


class TerminalView:
    def __init__(self, gaze: Client) -> None:
        self._gaze = gaze
        self._console = Console(highlight=False, markup=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._aois: deque[str] = deque(maxlen=5)
        self._fixations = 0

    def __enter__(self) -> "TerminalView":
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def follow(self, timeout_s: float) -> None:
        for event in self._gaze.poll(timeout_s):
            if isinstance(event, ev.Fixation):
                self._fixations += 1
            elif isinstance(event, ev.AoiEntered):
                self._aois.append(event.aoi)
            elif line := _line(event):
                self._console.print(line, style="bold yellow" if isinstance(event, ev.Trigger) else None)
        self._live.update(self._panel(), refresh=True)

    def _panel(self) -> Panel:
        health, quality = self._gaze.health, self._gaze.quality
        data = f"{quality.rate_hz or 0:.0f} Hz, {quality.loss:.0%} lost" if quality else health.state
        scores = Table.grid(padding=(0, 2))
        for model, score in self._gaze.scores.items():
            chosen, said = (score.current_label, "now") if score.current else (score.label, "decided")
            for number, (label, probability) in enumerate((score.current or score.probabilities).items()):
                bar = ProgressBar(1, probability, width=24, complete_style="green" if chosen == label else "cyan")
                verdict = said if chosen == label else "" if chosen or number else "undecided"
                scores.add_row("" if number else model, label, bar, f"{probability:.2f}", verdict)
        for model, skill in self._gaze.skills.items():
            scores.add_row(
                model, f"{skill.value:.3g}", f"{skill.low:.3g} to {skill.high:.3g}", "", skill.undecided and "undecided"
            )
        heading = Text(f"{self._fixations} fixations   {data}\n{' > '.join(self._aois)}\n")
        return Panel(Group(heading, scores), title=Text(f"Trial {health.trial or '-'}"), title_align="left")


def _line(event: ev.Event) -> str | None:
    match event:
        case ev.Status() if event.state != "stalled":
            return event.message
        case ev.TrialStarted():
            return f"Trial {event.trial} started."
        case ev.StrategyChanged():
            return f"The strategy changed from {event.from_label} to {event.to_label}."
        case ev.Trigger():
            return f"The trigger {event.name!r} fired."
        case ev.TriggerWithheld():
            return f"The trigger {event.name!r} was withheld, by its {event.reason}."
        case ev.Validated():
            if event.passed:
                return f"The validation passed, with a mean error of {event.accuracy_deg or 0:.2f}°."
            return f"The validation failed: {event.problem}."
        case ev.TrialResult():
            verdicts = [
                f"{model} {score.label or 'undecided'} ({max(score.probabilities.values()):.2f})"
                for model, score in event.scores.items()
            ]
            verdicts += [
                f"{model} {'undecided' if skill.undecided else format(skill.value, '.3g')}"
                for model, skill in event.skills.items()
            ]
            if reason := why_left_out(event):
                return f"Result of trial {event.trial}: it doesn't count, because {WORDS[reason]}."
            return f"Result of trial {event.trial}: {', '.join([f'{event.scan.fixations} fixations', *verdicts])}."
    return None
