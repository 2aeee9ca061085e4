"""Boolean trees in prefix order, their moves, and their truth on bitsets.

A tree is a row of tokens: an operator followed by its two branches, or a leaf, which
is the number of a condition. Negations are conditions of their own. A tree of m leaves
has 2m - 1 tokens, and the row's last entry holds m.
"""

from ..._core.jit import subroutine
from ..._core.typing import Array

AND, OR = -1, -2
LEAVES = -1
# A move is a draw below these. Growing and pruning undo each other, so are as likely.
_CHANGE_LEAF, _CHANGE_OPERATOR, _GROW = 0.42, 0.5, 0.75


@subroutine
def _branch_end(tree: Array, start: int) -> int:
    """The position after the branch that begins at `start`."""
    end, wanted = start + 1, 2 if tree[start] < 0 else 0
    while wanted:
        wanted += 1 if tree[end] < 0 else -1
        end += 1
    return end


@subroutine
def _find(tree: Array, is_leaf: bool, rank: int) -> int:
    """The position of the leaf, or operator, that has `rank` others before it."""
    position = -1
    while rank >= 0:
        position += 1
        rank -= (tree[position] >= 0) == is_leaf
    return position


@subroutine
def propose(
    tree: Array, draws: Array, n_conditions: int, has_room: bool, out: Array
) -> bool:
    """Write a neighbour of `tree` to `out`, from four uniform draws, if there is one.

    Growing joins a new leaf to any node: at a leaf that is a split. Pruning removes any
    leaf with its operator, and the sibling, a leaf or a whole branch, moves up. The odds
    of a growth against its pruning equal the ratio of the numbers of trees of the two
    sizes, so these moves alone visit every size, and every tree of a size, equally.
    """
    move, place, condition = draws[0], draws[1], int(draws[2] * n_conditions)
    leaves = tree[LEAVES]
    length = 2 * leaves - 1
    for k in range(len(tree)):
        out[k] = tree[k]
    if _CHANGE_OPERATOR <= move < _GROW:
        if not has_room:
            return False
        out[LEAVES], out[0] = leaves + 1, condition
        if leaves:
            start, way = int(place * length), int(draws[3] * 4)
            at = _branch_end(tree, start) if way & 1 else start
            for k in range(length):
                out[k + (k >= start) + (k >= at)] = tree[k]
            out[start], out[at + 1] = AND if way & 2 else OR, condition
    elif _CHANGE_LEAF <= move < _CHANGE_OPERATOR:
        if leaves < 2:
            return False
        position = _find(tree, leaves < 0, int(place * (leaves - 1)))
        out[position] = AND + OR - tree[position]
    elif not leaves:
        return False
    else:
        leaf = _find(tree, leaves > 0, int(place * leaves))
        if move < _CHANGE_LEAF:
            out[leaf] = condition
            return True
        parent = leaf - 1
        while parent > 0 and _branch_end(tree, parent) <= leaf:
            parent -= 1
        for k in range(length):
            if k != parent and k != leaf:
                out[k - (k > parent) - (k > leaf)] = tree[k]
        out[LEAVES] = leaves - 1
    return True


@subroutine
def evaluate(tree: Array, conditions: Array, stack: Array) -> None:
    """Leave in `stack[0]` the samples for which `tree` holds: none, if it is empty."""
    depth, n_words = 0, conditions.shape[1]
    for w in range(n_words):
        stack[0, w] = 0
    for k in range(2 * tree[LEAVES] - 2, -1, -1):
        token = tree[k]
        if token >= 0:
            for w in range(n_words):
                stack[depth, w] = conditions[token, w]
            depth += 1
        else:
            depth -= 1
            if token == AND:
                for w in range(n_words):
                    stack[depth - 1, w] &= stack[depth, w]
            else:
                for w in range(n_words):
                    stack[depth - 1, w] |= stack[depth, w]
