"""Tracks to train on: simulating, storing and sampling them."""
