"""Judges code that learns from samples."""
