"""Parquet tables, the catalogue and model folders. Knows no feature."""
