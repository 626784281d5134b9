"""The stochastic channel of TR 38.901."""
