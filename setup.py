"""pyproject.toml can't both find packages and place one inside another, which the demo's files need."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["streamgaze*"]),
        *find_packages("drivers"),
        *("streamgaze.dashboard.static", "streamgaze.fixtures", "streamgaze.fixtures.matrices"),
    ],
    package_dir={
        "streamgaze": "streamgaze",
        "streamgaze_drivers": "drivers/streamgaze_drivers",
        "streamgaze.fixtures": "replay_fixtures",
    },
)
