"""Separation of an evolving mixture into its components."""
