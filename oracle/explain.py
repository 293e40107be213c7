"""A fault or a note in words."""

import textwrap

from .faults import FAULTS


def explain_fault(id: str) -> str:
    fault = FAULTS[id]
    paragraphs = [f"The code {fault.meaning}.", f"Example: {fault.example}", f"What to do: {fault.remedy}"]
    if fault.severity == "fault":
        paragraphs.append(f"It fails a check, unless `--allow {id}` is given.")
    return "\n\n".join([f"{id} ({fault.severity})", *(textwrap.fill(paragraph, 100) for paragraph in paragraphs)])
