"""Runs the large networks. A package, so that finding the extractors loads none of it."""
