"""What leaves a store: rows, files and accounts."""
