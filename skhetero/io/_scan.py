"""A compiled pass over delimited lines, for the cells that are plain numbers."""

import math

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.typing import Array

# Left in place of a cell that takes a closer look.
UNREAD = np.inf

_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE = b'\n "+-09'
_A, _E, _L, _N, _U = b"aelnu"
_LOWER_CASE = 32
_TENS = np.array([float(10**k) for k in range(26)])
_FIVES = np.array([5**k for k in range(26)], dtype=np.uint64)


@subroutine
def _scale(digits: np.uint64, exponent: int) -> float:
    """The float nearest to digits * 10**exponent, or UNREAD."""
    if digits <= np.uint64(2**53) and abs(exponent) <= 22:
        # Both operands are exact, so there is one rounding.
        if exponent < 0:
            return float(digits) / _TENS[-exponent]
        return float(digits) * _TENS[exponent]
    if not -len(_TENS) < exponent <= 0:
        return UNREAD
    fraction, power = math.frexp(float(digits) / _TENS[-exponent])
    guess, shift = int(fraction * 2.0**53), 53 - power + exponent
    if shift < 0 or guess < 2**52 + 4:
        return UNREAD
    # The guess is a few units off at most, so its error is exact modulo 2**64.
    scaled = digits << np.uint64(shift) if shift < 64 else np.uint64(0)
    error = np.int64(scaled - np.uint64(guess) * _FIVES[-exponent])
    unit = np.int64(_FIVES[-exponent])
    nearest = guess + (error + unit // 2) // unit
    return math.ldexp(float(nearest), power - 53) if nearest <= 2**53 else UNREAD


@kernel
def scan_lines(
    text: Array, sep: int, decimal: int, targets: Array, values: Array, spans: Array
) -> Array:
    """Parse lines that each end in a newline, and count their cells.

    Cell j goes to column targets[j] of `values`. Where that is negative, the cell's
    start and end go to spans[row, ~targets[j]]. An unclosed quote makes the count -1.
    """
    widths = np.empty(len(values), np.int64)
    at = 0
    for row in range(len(values)):
        j, closed = 0, True
        while True:
            while text[at] == _SPACE and sep != _SPACE:
                at += 1
            start = at
            quoted = text[at] == _QUOTE
            at += quoted
            first = at
            negative = text[at] == _MINUS
            at += negative or text[at] == _PLUS
            digits, count, exponent = np.uint64(0), 0, 0
            while _ZERO <= text[at] <= _NINE:
                digits = digits * np.uint64(10) + np.uint64(text[at] - _ZERO)
                count += 1
                at += 1
            seen = count
            if count == 1 and digits == 0:
                count = 0
            if text[at] == decimal and (quoted or decimal != sep):
                at += 1
                while count == 0 and text[at] == _ZERO:
                    exponent -= 1
                    at += 1
                while _ZERO <= text[at] <= _NINE:
                    digits = digits * np.uint64(10) + np.uint64(text[at] - _ZERO)
                    count += 1
                    exponent -= 1
                    at += 1
                seen -= exponent
            value = UNREAD
            if seen:
                if text[at] | _LOWER_CASE == _E:
                    sign = -1 if text[at + 1] == _MINUS else 1
                    at += 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
                    power, seen = 0, 0
                    while _ZERO <= text[at] <= _NINE:
                        power = min(power * 10 + int(np.int64(text[at])) - _ZERO, 10**6)
                        seen += 1
                        at += 1
                    exponent += sign * power
                if seen and count <= 19:
                    value = _scale(digits, exponent)
                    value = -value if negative else value
            elif at == first:
                value = np.nan
                if text[at] | _LOWER_CASE == _N:
                    if text[at + 1] | _LOWER_CASE == _A:
                        at += 2 + (text[at + 2] | _LOWER_CASE == _N)
                    elif (
                        text[at + 1] == _U and text[at + 2] == _L and text[at + 3] == _L
                    ):
                        at += 4
            if quoted and text[at] == _QUOTE and text[at + 1] != _QUOTE:
                quoted = False
                at += 1
            while text[at] != _NEWLINE and (quoted or text[at] != sep):
                if text[at] != _SPACE:
                    value = UNREAD
                if text[at] == _QUOTE and text[start] == _QUOTE:
                    quoted = not quoted
                at += 1
            closed = closed and not quoted
            if j < len(targets):
                if targets[j] >= 0:
                    values[row, targets[j]] = value
                else:
                    spans[row, ~targets[j], 0] = start
                    spans[row, ~targets[j], 1] = at
            j += 1
            at += 1
            if text[at - 1] == _NEWLINE:
                break
        widths[row] = j if closed else -1
    return widths
