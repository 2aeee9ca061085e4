"""The types of feature, as numbers that arrays and kernels can hold."""

from enum import IntEnum


class Kind(IntEnum):
    """The types of feature. An identifier is not analysed."""

    numeric = 0
    ordinal = 1
    binary = 2
    survival = 3
    nominal = 4
    identifier = 5
