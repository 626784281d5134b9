"""Training a predictor on the simulator or on recorded tracks."""
