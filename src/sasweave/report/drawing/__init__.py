"""Figures as plain data, and the two ways to draw them. Nothing here knows about scattering.

Importing matplotlib and drawing a report's figures with it takes longer than all the rest of a
run. So a figure is described once (`marks`, `chart`) and written directly as SVG (`svg`);
matplotlib (`axes`) draws the same description for PDF, PNG and a user's own axes.
"""
