"""From a case to a checkpoint: its samples, the one training loop, and the trees."""
