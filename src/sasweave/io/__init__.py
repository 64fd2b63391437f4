"""Reading and writing curves and series."""
