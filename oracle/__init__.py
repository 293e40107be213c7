"""Judges other people's code."""
