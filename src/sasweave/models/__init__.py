"""Scattering models."""
