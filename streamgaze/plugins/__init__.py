"""streamgaze inside other programs."""
