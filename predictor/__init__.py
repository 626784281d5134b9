"""CAT-MoEformer and the learned baselines. This package sees arrays only."""
