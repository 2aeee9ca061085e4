"""A discrete network as text in the Bayesian Interchange Format."""

import json
import re
from typing import Any

import numpy as np

from .discrete import DiscreteModel

_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete"}
_KEYWORDS |= {"default", "table"}
_SIGNS = {"+": "_pos", "<": "lt_", ">": "gt_", "=": "eq_"}


def _words(labels: list[Any], *, may_be_integers: bool) -> list[str]:
    """A distinct word for each label. Those that are words already stay as they are."""

    def is_word(text: str) -> bool:
        pattern = r"[A-Za-z_]\w*" + r"|\d+" * may_be_integers
        return bool(re.fullmatch(pattern, text, re.ASCII)) and text not in _KEYWORDS

    texts, words = [str(label) for label in labels], []
    taken = set(filter(is_word, texts))
    for text in texts:
        word = text
        if not is_word(text) or text in words:
            spelled = re.sub(r"\B-|-$", "_neg_", text).translate(str.maketrans(_SIGNS))
            word = re.sub(r"\W+", "_", spelled, flags=re.ASCII).strip("_")
            word = word if is_word(word) else f"_{word}"
            while word in taken:
                word += "_"
        taken.add(word)
        words.append(word)
    return words


def _comment(label: Any) -> str:
    # Readers find blocks by their keywords and punctuation, even inside comments.
    def escape(match: re.Match[str]) -> str:
        return f"\\u{ord(match[0]):04x}"

    keywords = "|".join(f"{word[0]}(?={word[1:]})" for word in sorted(_KEYWORDS))
    return re.sub(rf"(?<!\\)(?:{keywords})|[{{}};/*]", escape, json.dumps(str(label)))


def bif_text(names: list[Any], levels: list[list[Any]], model: DiscreteModel) -> str:
    """Labels that BIF cannot hold are respelled, and a comment gives each as it was."""
    words = _words(names, may_be_integers=False)
    states = [_words(own, may_be_integers=True) for own in levels]
    lines = ["network unknown {", "}"]
    for word, name, own_states, own in zip(words, names, states, levels, strict=True):
        lines += [
            f"// {short} is {_comment(label)}"
            for short, label in zip([word, *own_states], [name, *own], strict=True)
            if short != str(label)
        ]
        declared = f"  type discrete [ {len(own)} ] {{ {', '.join(own_states)} }};"
        lines += [f"variable {word} {{", declared, "}"]
    for word, parents, table in zip(words, model.parents, model.tables, strict=True):
        given = " | " + ", ".join(words[node] for node in parents) if parents else ""
        lines.append(f"probability ( {word}{given} ) {{")
        for cell in np.ndindex(table.shape[:-1]):
            case = ", ".join(states[n][k] for n, k in zip(parents, cell, strict=True))
            numbers = ", ".join(
                np.format_float_positional(p, trim="0") for p in table[cell]
            )
            lines.append(f"  {f'({case})' if parents else 'table'} {numbers};")
        lines.append("}")
    return "\n".join([*lines, ""])
