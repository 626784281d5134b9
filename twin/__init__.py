"""The simulator and its Python API."""
