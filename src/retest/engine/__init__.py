"""One account for training, validation, tests and baselines."""
