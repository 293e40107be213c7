"""Pen and paper: worked solutions, marking a table worked by hand, and new exercises."""
