"""Every fault and note, by id. The ids are public: courses put them in rubrics."""

from .fault import Fault
from .general import GENERAL
from .learning import LEARNING
from .planning import PLANNING

FAULTS: dict[str, Fault] = {fault.id: fault for fault in (*LEARNING, *PLANNING, *GENERAL)}
