"""Reading the files that users bring, and writing output that appears whole or not at all."""
