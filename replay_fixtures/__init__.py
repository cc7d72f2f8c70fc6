"""Simulated recordings with their study, installed as `streamgaze.fixtures`."""

from pathlib import Path

MATRICES = Path(__file__).parent / "matrices"
