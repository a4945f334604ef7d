"""What `describe`, `retrieve` and `--soft-labels` gain, and what they cost."""
