"""Drives code that learns from samples, and records what it does to its tables."""
