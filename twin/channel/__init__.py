"""TR 38.901 propagation, in beam space."""
