"""Sources of channel blocks, and the synthesis from paths to beam powers that they share."""
