"""Finds recordings and reads them, as frames or as skeletons."""
