"""Training and comparison from files to a result, as Python and the commands both call them.

Each function imports its heavy parts as it runs: `--help` reads these modules, and bad files are refused before
scikit-learn loads, which takes seconds.
"""
