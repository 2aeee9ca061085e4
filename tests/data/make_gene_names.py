"""Make skhetero/_core/genes/data/gene_names.tsv.xz from Bioconductor's copy of NCBI Gene.

apt-get download r-bioc-org.hs.eg.db && dpkg -x r-bioc-org.hs.eg.db_*.deb unpacked
python tests/data/make_gene_names.py $(find unpacked -name org.Hs.eg.sqlite)
"""

import lzma
import sqlite3
import sys
from collections import defaultdict
from pathlib import Path

TARGET = Path(__file__).parents[2] / "skhetero/_core/genes/data/gene_names.tsv.xz"


def grouped(database, query):
    groups = defaultdict(set)
    for gene, value in database.execute(query):
        groups[gene].add(value)
    return groups


def main(path):
    database = sqlite3.connect(path)
    aliases = grouped(database, "SELECT _id, alias_symbol FROM alias")
    # NCBI's own cross-references are one to one; Ensembl's fill the gaps.
    ensembl = grouped(database, "SELECT _id, ensembl_id FROM ncbi2ensembl")
    taken = set().union(*ensembl.values())
    for gene, ids in grouped(database, "SELECT _id, ensembl_id FROM ensembl").items():
        ensembl[gene] |= ids - taken
    chromosomes = grouped(database, "SELECT _id, chromosome FROM chromosomes")
    lines = ["entrez\tsymbol\tensembl\taliases"]
    for gene, entrez, symbol in database.execute(
        "SELECT _id, gene_id, symbol FROM genes JOIN gene_info USING (_id) "
        "JOIN genetype USING (_id) WHERE gene_type != 'biological-region' "
        "ORDER BY CAST(gene_id AS INTEGER)"
    ):
        if "MT" in chromosomes[gene]:
            # NCBI says COX1 where HGNC, and so most tables, say MT-CO1.
            short = symbol.replace("COX", "CO").replace("CYTB", "CYB")
            symbol = "MT-" + short.replace("TRN", "T")
        ids, others = sorted(ensembl[gene]), sorted(aliases[gene] - {symbol})
        lines.append("\t".join([entrez, symbol, "|".join(ids), "|".join(others)]))
    text = "\n".join(lines) + "\n"
    TARGET.write_bytes(lzma.compress(text.encode(), preset=6 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    main(sys.argv[1])
