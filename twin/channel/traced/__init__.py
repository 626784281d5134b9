"""Channels from ray-traced paths."""
