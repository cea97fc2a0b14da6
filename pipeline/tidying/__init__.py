"""Removes things from a store."""
