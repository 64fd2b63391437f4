"""Joint Bayesian fits of one model to several curves."""
