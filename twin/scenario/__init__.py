"""Scenario settings and their YAML files. Nothing here imports NumPy, so errors come quickly."""
