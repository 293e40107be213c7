"""Runs a course: reads an assignment and a platform's download, judges each student, and writes the grades."""
