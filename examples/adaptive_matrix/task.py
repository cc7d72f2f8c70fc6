"""Matrix puzzles that show a hint to a solver who falls back on trying the options one by one.

streamgaze run --study study.toml
python task.py [ADDRESS]
"""

import sys

from psychopy import core, event, visual
from puzzle import Puzzle

from streamgaze.client import Client
from streamgaze.plugins.psychopy import WindowGaze

HINT = "Work out the missing figure from the rows first.\n\nThen look for it below."

win = visual.Window(fullscr=True, allowGUI=True, units="norm", color="#e9ebee", checkTiming=False)
hint = visual.TextStim(win, HINT, pos=(0.69, 0.4), height=0.06, wrapWidth=0.5, color="#b3261e")
mouse = event.Mouse(win=win)

with Client(*sys.argv[1:]) as client:
    gaze = WindowGaze(win, client)
    for number in (1, 2, 3):
        puzzle, choice = Puzzle(win, number), None
        trial = gaze.start_trial(number, aois=puzzle.cells + puzzle.options)
        while choice is None:
            if gaze.triggered("hint"):
                hint.autoDraw = True
                gaze.confirm("hint")
            puzzle.draw()
            win.flip()
            choice = next((option for option in puzzle.options if mouse.isPressedIn(option)), None)
            if event.getKeys(["escape"]):
                core.quit()
        hint.autoDraw = False
        gaze.end_trial()
        win.flip()
        strategy = gaze.result(trial).scores["strategy"].label or "undecided"
        print(f"Puzzle {number}: {'right' if choice is puzzle.answer else 'wrong'}, strategy {strategy}", flush=True)
        core.wait(1)
win.close()
