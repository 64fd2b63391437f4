"""Simulated data, replicate fits and experiment planning."""
