"""Arrays in, models and scores out."""
