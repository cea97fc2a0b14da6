"""Skeleton files that other programs wrote, as rows of the table `pose`."""

READER_VERSION = 1  # raise it when the same file and settings would give other rows
