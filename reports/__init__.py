"""Experiments, figures and HTML."""
