"""The 50 genes most stable across carcinomas (Bhuva, Cursons and Davis 2020)."""

STABLE_GENES = (
    *("TYW5", "ZKSCAN5", "ASB7", "C2orf42", "CNOT4", "RBM45", "NRF1", "ZNF143"),
    *("AMMECR1L", "SMARCAL1", "BRAP", "WDR33", "ZNF394", "UBE3B", "SUPT7L", "SFSWAP"),
    *("PPHLN1", "SART3", "CPSF6", "CELF1", "IWS1", "STAMBP", "ERCC3", "RBM22"),
    *("TOR1A", "CNOT2", "TIAL1", "CIAO1", "HDAC3", "RSRC2", "DDX42", "TARDBP"),
    *("RNF10", "SRSF1", "KHDRBS1", "ZNF207", "DDB1", "SF3B1", "SF1", "UBE2I"),
    *("UBE2D3", "RAB1A", "SRSF3", "SFPQ", "EIF4H", "HNRNPC", "PCBP1", "HNRNPK"),
    *("DYNLL1", "HNRNPA2B1"),
)
