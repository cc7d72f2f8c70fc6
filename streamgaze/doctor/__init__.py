"""What `streamgaze doctor` checks: the install, and then a tracker's live stream."""
