"""Beam policies: the interface, the baselines and the adapter for learned models."""
