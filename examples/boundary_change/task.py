"""A boundary change: a preview becomes the target word as gaze crosses a line. Space goes on, Escape quits.

streamgaze run --study study.toml
python task.py [ADDRESS]
"""

import sys

from psychopy import core, event, visual

from streamgaze.client import Client
from streamgaze.plugins.psychopy import WindowGaze

# The words before the boundary, the preview, the target word, and the rest.
SENTENCES = [
    ("The old ferry crossed the", "nuvon", "river", "twice a day."),
    ("A cold wind drove the", "pusdlo", "guests", "indoors."),
]
LEFT, SPACE = -0.7, 0.02  # in heights of the screen

win = visual.Window(fullscr=True, units="height", color="white", checkTiming=False)
cross = visual.ShapeStim(win, vertices="cross", size=0.02, pos=(LEFT, 0), fillColor="black", lineColor=None)
near_cross = visual.Rect(win, width=0.1, height=0.1, pos=cross.pos, name="cross")


def words_at(x, text, name=None):
    """The stimulus, and where it ends."""
    words = visual.TextStim(
        win, text, pos=(x, 0), height=0.045, color="black", wrapWidth=2, alignText="left", anchorHoriz="left", name=name
    )
    return words, x + words.boundingBox[0] / win.size[1]


with Client(*sys.argv[1:]) as client:
    gaze = WindowGaze(win, client)
    for number, (before, preview_text, target_text, after) in enumerate(SENTENCES, 1):
        start, boundary = words_at(LEFT, before)
        preview, preview_end = words_at(boundary + SPACE, preview_text)
        target, target_end = words_at(boundary + SPACE, target_text, "target")
        rest, _ = words_at(max(preview_end, target_end) + SPACE, after)
        beyond = visual.Rect(win, width=2, height=1, pos=(boundary + 1, 0), name="beyond")

        # Gaze must start to the left of the boundary, or the word would change at once.
        gaze.set_aois([near_cross])
        cross.draw()
        win.flip()
        while not client.wait_for_fixation("cross", timeout_s=0.5, duration_s=0.2):
            if event.getKeys(["escape"]):
                core.quit()

        trial, word = gaze.start_trial(number, aois=[target, beyond], variables={"preview": preview_text}), preview
        while not (keys := event.getKeys(["space", "escape"])):
            start.draw()
            rest.draw()
            if gaze.triggered("crossed"):  # asked last, to catch as late a crossing as this frame can
                word = target
                win.callOnFlip(client.note, "word changed")  # to check later that the eye was still in flight
            word.draw()
            win.flip()
        if "escape" in keys:
            core.quit()
        gaze.end_trial(variables={"changed": word is target})
        win.flip()
        looked = gaze.result(trial).aois.get("target")
        print(f"Sentence {number}: {1000 * looked.dwell_s if looked else 0:.0f} ms on {target_text!r}", flush=True)
win.close()
