"""Negin and Brémond's activity detection without labels."""
