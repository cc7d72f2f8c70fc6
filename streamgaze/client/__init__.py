"""What a task imports. It loads pyzmq and msgspec, and nothing heavier."""

from streamgaze.client.client import Client
from streamgaze.client.launch import serve
from streamgaze.settings.aois import Aoi

__all__ = ["Aoi", "Client", "serve"]
