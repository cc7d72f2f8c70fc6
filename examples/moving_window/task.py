"""Reading through a moving window: only the letters near the latest sample can be read. Space goes on, Escape quits.

streamgaze run --study study.toml
python task.py [ADDRESS]
"""

import re
import sys

from psychopy import core, event, visual

from streamgaze.client import Client
from streamgaze.plugins.psychopy import WindowGaze

SENTENCES = ["The old ferry crossed the river twice a day.", "A cold wind drove the last guests indoors."]
LETTERS_LEFT, LETTERS_RIGHT = 4, 8
PITCH = 0.03  # from one letter to the next, in heights of the screen

win = visual.Window(fullscr=True, units="height", color="white", checkTiming=False)


def letters_of(text):
    """One stimulus for each letter, made before the trial, since laying out text can take longer than a frame."""
    places = (PITCH * (number - (len(text) - 1) / 2) for number in range(len(text)))
    return [
        visual.TextStim(win, each, pos=(x, 0), height=0.045, color="black")
        for each, x in zip(text, places, strict=True)
    ]


with Client(*sys.argv[1:], samples=True) as client:
    gaze = WindowGaze(win, client)
    for number, sentence in enumerate(SENTENCES, 1):
        letters, masks = letters_of(sentence), letters_of(re.sub(r"\S", "x", sentence))
        line = visual.Rect(win, width=PITCH * len(sentence), height=0.2, name="sentence")
        trial = gaze.start_trial(number, aois=[line], variables={"left": LETTERS_LEFT, "right": LETTERS_RIGHT})
        readable = range(0)
        client.samples()  # those from before the trial
        while not (keys := event.getKeys(["space", "escape"])):
            # During a blink no sample has a position, and the window stays where it was.
            if seen := [sample for sample in client.samples() if sample.x_px is not None]:
                x, _ = gaze.in_units(seen[-1].x_px, seen[-1].y_px)
                fixated = round((x - letters[0].pos[0]) / PITCH)
                readable = range(fixated - LETTERS_LEFT, fixated + LETTERS_RIGHT + 1)
            for place, (letter, mask) in enumerate(zip(letters, masks, strict=True)):
                (letter if place in readable else mask).draw()
            win.flip()
        if "escape" in keys:
            core.quit()
        gaze.end_trial()
        win.flip()
        print(f"Sentence {number}: {gaze.result(trial).scan.fixations} fixations", flush=True)
win.close()
