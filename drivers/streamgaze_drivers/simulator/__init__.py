"""Seeded, simulated solvers of a 3x3 matrix-reasoning task. No person's data is in it."""

from streamgaze_drivers.simulator.eye import Gaze, TrueFixation
from streamgaze_drivers.simulator.solver import SKILLS, STRATEGIES, Solver, Trial
from streamgaze_drivers.simulator.task import AOIS, SCREEN, STIMULUS, stimulus_svg

__all__ = [
    "AOIS",
    "SCREEN",
    "SKILLS",
    "STIMULUS",
    "STRATEGIES",
    "Gaze",
    "Solver",
    "Trial",
    "TrueFixation",
    "stimulus_svg",
]
