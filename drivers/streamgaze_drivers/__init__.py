"""Trackers to LSL. A driver is a function under `runner.driver` that sends through an `outlet.GazeOutlet`."""

ENTRY_POINTS = "streamgaze.drivers"

# The service starts a driver with this variable set to the study's folder, and relays the lines with this prefix.
SUPERVISED = "STREAMGAZE_SUPERVISED"
NOTE_PREFIX = "note: "
# It also sets this one, which the outlet repeats, so that it can tell its driver's stream from another service's.
OWNER = "STREAMGAZE_OWNER"
# And these, for a driver that follows the service's events, as the simulator does.
SERVICE, STATION = "STREAMGAZE_SERVICE", "STREAMGAZE_STATION"
# And this one to a folder that lasts as long as the service, for what a driver must remember if it is started again.
MEMORY = "STREAMGAZE_MEMORY"
