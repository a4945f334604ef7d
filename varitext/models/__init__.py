"""Pretrained models: their files, their devices and threads, and each kind. `hub` does not import torch."""
