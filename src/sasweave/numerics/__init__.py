"""Numerical building blocks that know nothing of scattering files or jobs."""
