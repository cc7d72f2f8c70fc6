"""Print fixations, transitions and scores as a running service finds them: python examples/print_events.py [ADDRESS]"""

import sys

from streamgaze import events
from streamgaze.client import Client


def describe(event: events.Event) -> str | None:
    match event:
        case events.TrialStarted():
            return f"trial {event.trial} on {event.stimulus}"
        case events.Fixation():
            return f"  fixation of {1000 * event.duration_s:.0f} ms in {event.aoi or 'no AOI'}"
        case events.Transition():
            return f"  {event.from_aoi} -> {event.to_aoi}"
        case events.Score():
            shares = ", ".join(f"{label} {probability:.2f}" for label, probability in event.probabilities.items())
            return f"  {event.model}: {event.label or 'undecided'} ({shares})"
        case events.Status():
            return event.message
    return None


with Client(*sys.argv[1:]) as gaze:
    while gaze.health.state != "stopped":
        for line in filter(None, map(describe, gaze.poll(timeout_s=1))):
            print(line, flush=True)
