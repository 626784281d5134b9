import os

from hypothesis.internal.conjecture import providers

# As in the product's workers: sums then round alike everywhere, and small arrays are faster.
os.environ["OMP_NUM_THREADS"] = "1"

# Hypothesis also draws from the constants of whatever modules are loaded, which a seed does not fix.
providers._get_local_constants = lambda: providers._local_constants
