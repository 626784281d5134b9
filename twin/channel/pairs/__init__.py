"""Synthesis for planar, polarised panels and UEs with beams. The paper's radio takes a shorter way."""
