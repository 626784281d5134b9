import os

# As in the product's workers: sums then round alike everywhere, and small arrays are faster.
os.environ["OMP_NUM_THREADS"] = "1"
