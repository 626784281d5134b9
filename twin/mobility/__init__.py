"""Where UEs and blockers are, and when."""
