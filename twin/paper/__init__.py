"""`twin reproduce`: the experiments of the paper."""
