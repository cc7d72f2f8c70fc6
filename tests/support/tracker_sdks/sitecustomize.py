"""With this folder on PYTHONPATH, a driver gets doubles in place of the vendors' native code."""

import sys

import tobii_native

sys.modules["tobiiresearch.interop.python3.tobii_research_interop"] = tobii_native
