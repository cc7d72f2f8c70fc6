"""Telling groups of viewers apart: the estimators, their calibration and their validation."""
