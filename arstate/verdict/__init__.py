"""Whether a candidate beats the best so far, at a stated rate of error.

Pure arithmetic on samples: the caller runs the benchmark and stores the memory. See docs/verdicts.md.
"""

from .baseline import calibrate
from .final import confirm
from .methods import judge, most_executions
from .state import Memory
from .trial import Bench, Verdict

__all__ = ["Bench", "Memory", "Verdict", "calibrate", "confirm", "judge", "most_executions"]
