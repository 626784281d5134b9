"""Data sets, sampling, training runs, and the scripts that fit shipped parameters."""
