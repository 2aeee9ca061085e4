"""Whether a matrix has its genes in rows or in columns."""

import re
from typing import Literal

from .._core.checks import examples
from .._core.genes.names import match_gene
from ._header import heading_key
from ._text import FilePath

GENE_WORDS = frozenset(
    {
        *("gene", "genes", "geneid", "geneids", "genename", "genenames", "genesymbol"),
        *("symbol", "hugosymbol", "hgncsymbol", "entrez", "entrezid", "entrezgeneid"),
        *("ensembl", "ensemblid", "ensemblgeneid", "idref", "probe", "probeid"),
        *("probeset", "probesetid", "probename", "transcript", "transcriptid"),
        *("targetid", "trackingid", "feature", "featureid", "mirna", "mirnaid"),
        *("protein", "proteinid", "compositeelementref", "hybridizationref"),
    }
)
SAMPLE_WORD = re.compile(r"(sample|patient|subject|case)s?(id|name|barcode)?|barcode")
_GENE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{11}.*|.+_at|AFFX-.+|ILMN_\d+|A_\d\d_P\d+|cg\d{8}|[NX][MR]_\d+.*"
    r"|[a-z]{3}-(mir|let)-.+|FBgn\d+|WBGene\d+|AT[1-5]G\d{5}|Y[A-P][LR]\d{3}[WC]",
    re.IGNORECASE,
)
_SAMPLE_ID = re.compile(
    r"(GSM|[SED]RR)\d+.*|(TCGA|GTEX|TARGET)[-.].+|(sample|patient|subject)[-_. ]?\d+",
    re.IGNORECASE,
)
# C1, F2 and WT1 are genes, but also what people call their samples.
_EITHER = re.compile(r"([A-Z]|WT|PT|PC)[-_.]?\d+|\d+", re.IGNORECASE)
_NAMES_TRIED = 200
# A header word is just enough, and names that mostly say otherwise overrule it.
_ENOUGH = 0.4


def _gene_evidence(name: str) -> float:
    if _SAMPLE_ID.fullmatch(name):
        return -1
    if _GENE_ID.fullmatch(name):
        return 1
    if _EITHER.fullmatch(name):
        return 0
    kind, genes = match_gene(name)
    # Short codes and dates often happen to be some gene's alias.
    return 0 if not genes else 0.3 if kind in ("alias", "date") else 1


def is_gene(name: str) -> bool:
    """Whether a name can hardly be anything but a gene or a probe."""
    return _gene_evidence(name) == 1


def _mean_evidence(names: list[str]) -> float:
    tried = names[:: len(names) // _NAMES_TRIED + 1]
    return sum(map(_gene_evidence, tried)) / max(len(tried), 1)


def find_genes(
    corner: str, rows: list[str], columns: list[str], path: FilePath
) -> Literal["rows", "columns"]:
    """Where the genes are, "rows" or "columns". The shape is no evidence."""
    word = heading_key(corner)
    said = (word in GENE_WORDS) - bool(SAMPLE_WORD.fullmatch(word))
    named = _mean_evidence(rows) - _mean_evidence(columns)
    if abs(named) >= 2 * _ENOUGH or (not said and abs(named) >= _ENOUGH):
        return "rows" if named > 0 else "columns"
    if said and said * named > -_ENOUGH / 2:
        return "rows" if said > 0 else "columns"
    raise ValueError(
        f"It is ambiguous whether {path} has genes in rows or in columns: its rows are "
        f"{examples(rows, 3) or 'unnamed'} and its columns {examples(columns, 3)}. "
        "Pass genes='rows' or genes='columns'."
    )
