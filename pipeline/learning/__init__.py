"""From labels to samples, models, scores and predictions."""
