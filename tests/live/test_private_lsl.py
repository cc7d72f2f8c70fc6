import pylsl


def test_liblsl_accepts_the_loopback_settings():
    # On any fault in the file it only logs a line, and goes on with its defaults, which reach the whole network.
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("settings", "Markers", 1, 0, "string", "settings"))
    assert outlet.get_info().session_id() != "default"
