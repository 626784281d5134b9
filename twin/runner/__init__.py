"""Runs, evaluations and sweeps, as tasks shared out to workers."""
