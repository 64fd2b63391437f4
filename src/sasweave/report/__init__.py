"""Output folders, figures, the HTML report and stored results."""
