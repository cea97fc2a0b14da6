"""What to run and running it: the one place that joins computing to storing."""
