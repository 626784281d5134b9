"""A user's own policy, from a file."""
