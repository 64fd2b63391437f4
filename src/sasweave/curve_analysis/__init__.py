"""Model-free analysis of a single curve."""
