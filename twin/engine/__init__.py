"""The SimPy engine, which runs every policy over the same blocks of channel."""
