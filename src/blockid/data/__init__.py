"""Generative processes, data sets and the views drawn from them."""
