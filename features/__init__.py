"""Frames in, typed rows out. Knows no store."""
