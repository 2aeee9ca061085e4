"""Ontologies in the OBO format."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._core.checks import examples, warn
from ._text import FilePath, open_text

if TYPE_CHECKING:
    import networkx as nx

Tags = dict[str, list[str]]

_STANZA = re.compile(r"\[(\w+)\]\s*(!.*)?")
_TAG = re.compile(r"([\w-]+)\s*:\s*(.*)")
# Braces are modifiers only if they hold key=value: chemical names have them too.
_TRAILER = re.compile(r"(\s+\{[^{}]*=[^{}]*\})?(\s+!.*)?$")
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_ID_TAGS = {"id": 1, "is_a": 1, "alt_id": 1, "replaced_by": 1, "relationship": 2}


def read_obo(path: FilePath, *, encoding: str = "utf-8") -> "nx.MultiDiGraph":
    r"""Read an ontology from an OBO file (1.2 or 1.4), compressed or not.

    Parameters
    ----------
    path : str or path
        The file, such as `go-basic.obo`.
    encoding : str, default="utf-8"
        The file's encoding.

    Returns
    -------
    graph : networkx.MultiDiGraph
        A node for each current term, with `name`, `namespace`, `def` and a list
        `alt_id`, where the file gives them. Edges run from child to parent, and
        their key is the relation: `is_a`, `part_of`, `regulates` and so on.
        Obsolete terms are not nodes: `graph.graph["obsolete"]` maps each to the
        list of terms that replace it. `graph.graph["data-version"]` is the release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skhetero.io import read_obo
    >>> text = "[Term]\nid: T:1\nname: death\n\n[Term]\nid: T:2\nis_a: T:1 ! death\n"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tiny.obo")
    ...     _ = path.write_text(text)
    ...     list(read_obo(path).edges)
    [('T:2', 'T:1', 'is_a')]
    """
    import networkx as nx

    header, terms = _header_and_terms(path, encoding)
    graph = nx.MultiDiGraph(obsolete={})
    if "data-version" in header:
        graph.graph["data-version"] = _text(header["data-version"][0])
    links: list[tuple[str, ...]] = []
    for term, tags in terms.items():
        if _text(tags.get("is_obsolete", [""])[0]).lower() == "true":
            for old in [term, *tags.get("alt_id", [])]:
                graph.graph["obsolete"][old] = tags.get("replaced_by", [])
            continue
        graph.add_node(term, **_attributes(tags, header))
        links += [(term, "is_a", parent) for parent in tags.get("is_a", [])]
        links += [(term, *link.split()) for link in tags.get("relationship", [])]

    current = {old: term for term in graph for old in terms[term].get("alt_id", [])}
    current |= {term: term for term in graph}
    for child, relation, parent in links:
        if parent in current:
            graph.add_edge(child, current[parent], key=relation)
    if absent := sorted({parent for *_, parent in links} - current.keys()):
        warn(
            f"{path} links to terms that are obsolete or that it does not define: "
            f"{examples(absent)}. Those links are left out. Check that it is complete."
        )
    return graph


def _header_and_terms(path: FilePath, encoding: str) -> tuple[Tags, dict[str, Tags]]:
    stanzas = _stanzas(path, encoding)
    header = next(stanzas)[2]
    terms: dict[str, Tags] = {}
    for number, kind, tags in stanzas:
        if kind != "term":
            continue
        if len(ids := tags.get("id", [])) != 1:
            raise ValueError(
                f"The [Term] at line {number} of {path} has {len(ids)} ids. Give each "
                "term its own [Term] line and one id."
            )
        # The format lets several stanzas describe one term.
        merged = terms.setdefault(ids[0], {})
        for tag, values in tags.items():
            merged.setdefault(tag, []).extend(values)
    if not terms:
        raise ValueError(
            f"{path} has no [Term]. Pass an OBO file, such as go-basic.obo."
        )
    return header, terms


def _stanzas(path: FilePath, encoding: str) -> Iterator[tuple[int, str, Tags]]:
    """The first line, kind and tags of each stanza, after those of the header."""
    start, kind = 1, "header"
    tags: Tags = {}
    with open_text(path, encoding, "read_obo") as lines:
        for number, text in enumerate(lines, 1):
            if not (line := text.strip()) or line[0] == "!":
                continue
            if opening := _STANZA.fullmatch(line):
                yield start, kind, tags
                start, kind, tags = number, opening[1].lower(), {}
            elif pair := _tag_and_value(line):
                tags.setdefault(pair[0], []).append(pair[1])
            else:
                raise ValueError(
                    f"Line {number} of {path} is not OBO: {line[:60]!r}. Lines look like "
                    "'[Term]', 'is_a: GO:0008150' or 'relationship: part_of "
                    "GO:0008150', and comments start with !."
                )
    # Releases end in a line end, and most in a [Typedef].
    if kind == "term" and not text.endswith("\n"):
        warn(f"{path} may be cut short: it ends in {text[-40:]!r}, with no line end.")
    yield start, kind, tags


def _tag_and_value(line: str) -> tuple[str, str] | None:
    if not (match := _TAG.fullmatch(line)):
        return None
    tag, value = match[1].lower(), match[2]
    if tag not in _ID_TAGS:
        return tag, value
    words = value.partition("!")[0].partition("{")[0].split()
    return (tag, " ".join(words)) if len(words) == _ID_TAGS[tag] else None


def _attributes(tags: Tags, header: Tags) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "name" in tags:
        found["name"] = _text(tags["name"][0])
    if namespace := tags.get("namespace", header.get("default-namespace")):
        found["namespace"] = _text(namespace[0])
    if quoted := _QUOTED.match(tags.get("def", [""])[0]):
        found["def"] = _unescape(quoted[1])
    if "alt_id" in tags:
        found["alt_id"] = tags["alt_id"]
    return found


def _text(value: str) -> str:
    if "!" in value or "{" in value:
        value = _TRAILER.sub("", value)
    return _unescape(value)


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)
