"""Trials and AOIs from a PsychoPy window, for scripts and for Builder."""

from streamgaze.plugins.psychopy.feedback import ExpertFeedback
from streamgaze.plugins.psychopy.window import WindowGaze

__all__ = ["ExpertFeedback", "WindowGaze"]
