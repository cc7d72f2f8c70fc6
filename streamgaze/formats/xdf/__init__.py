"""XDF files: our own recordings, and LabRecorder's."""
