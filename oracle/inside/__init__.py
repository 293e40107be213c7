"""The part of the oracle that runs beside the code under test: it loads, drives and records, and judges nothing.

It imports no other part of bellcheck, so that a confined child can be denied the reference algorithms.
"""
