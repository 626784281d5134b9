"""The array, its codebook, the pilots and the link budget."""
