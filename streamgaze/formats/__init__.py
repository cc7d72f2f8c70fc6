"""Recordings, tables, AOI files and LSL stream layouts."""
