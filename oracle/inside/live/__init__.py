"""A live function or class as a program, every run of which starts from a fresh copy of what it reaches."""
