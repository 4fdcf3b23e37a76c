"""What the samplers' Student t proposals share."""

import math


def log_student_peak(dof: float, size: int) -> float:
    """The log density at the centre of a standard Student t in so many dimensions."""
    return math.lgamma((dof + size) / 2) - math.lgamma(dof / 2) - size / 2 * math.log(dof * math.pi)
