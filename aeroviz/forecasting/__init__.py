"""Forecasters, checkpoints, the device engine and the forecast cache."""
