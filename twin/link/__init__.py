"""The link under one policy: airtime, interference, and the procedures that interrupt it."""
