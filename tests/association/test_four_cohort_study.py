"""From raw files to replicated modules. Run with -s to see the results."""

import pytest

from skhetero import BUFAMAssociator, RDNModuleFinder, merge_cohorts
from skhetero.association import replicate
from skhetero.io import read_clinical
from skhetero.subtyping import compare_survival

RENAME = {
    "tcga": {
        "age_at_diagnosis": "age", "er_status_by_ihc": "er", "pr_status_by_ihc": "pr",
        "her2_status_by_ihc": "her2", "SUBTYPE": "pam50", "PATH_N_STAGE": "node_positive",
        "PATH_T_STAGE": "t_stage", "ajcc_pathologic_tumor_stage": "stage",
        "PATH_M_STAGE": "metastasis", "menopause_status": "menopause",
        "RADIATION_THERAPY": "radiotherapy", "OS_MONTHS": "months", "OS_STATUS": "dead",
    },
    "metabric": {
        "AGE_AT_DIAGNOSIS": "age", "ER_IHC": "er", "PR_STATUS": "pr", "HER2_STATUS": "her2",
        "CLAUDIN_SUBTYPE": "pam50", "GRADE": "grade", "TUMOR_SIZE": "size",
        "LYMPH_NODES_EXAMINED_POSITIVE": "node_positive", "TUMOR_STAGE": "stage",
        "INFERRED_MENOPAUSAL_STATE": "menopause", "CHEMOTHERAPY": "chemotherapy",
        "HORMONE_THERAPY": "endocrine", "RADIO_THERAPY": "radiotherapy",
        "OS_MONTHS": "months", "OS_STATUS": "dead",
    },
    "gse25066": {
        "age_years": "age", "er_status_ihc": "er", "pr_status_ihc": "pr",
        "her2_status": "her2", "pam50_class": "pam50", "clinical_t_stage": "t_stage",
        "clinical_nodal_status": "node_positive", "clinical_ajcc_stage": "stage",
        "pathologic_response_pcr_rd": "response",
    },
    "scanb": {
        "ageAtDx": "age", "er_Status": "er", "pgr_Status": "pr", "her2_Status": "her2",
        "pam50_subtype": "pam50", "nhg": "grade", "tumor_size": "size",
        "lymphNode_Status": "node_positive", "chemo_treated": "chemotherapy",
        "endocrine_treated": "endocrine", "ovrallSurvDays": "months",
        "ovrallSurvEvent": "dead",
    },
}  # fmt: skip
STATUS = {"Positive": 1, "Positve": 1, "P": 1, "+": 1, "Negative": 0, "N": 0, "-": 0}
STATUS |= dict.fromkeys(["I", "Indeterminate", "Equivocal"])
NUMERALS = {"I": 1, "II": 2, "III": 3, "IV": 4}
N_STAGE = {"0": 0, "1": 1, "2": 1, "3": 1}
RECODE = {
    **dict.fromkeys(["er", "pr", "her2"], STATUS),
    "chemotherapy": {"YES": 1, "NO": 0},
    "endocrine": {"YES": 1, "NO": 0},
    "grade": {"G1": 1, "G2": 2, "G3": 3, "4=Indeterminate": None},
    "dead": {"0:LIVING": 0, "1:DECEASED": 1},
    "tcga": {
        "pam50": lambda v: v.removeprefix("BRCA_"),
        "node_positive": lambda v: N_STAGE.get(v[1]),
        "stage": lambda v: NUMERALS.get(v.split()[1].rstrip("ABC")),
        "menopause": lambda v: {"Pre": "Pre", "Post": "Post"}.get(v.split()[0]),
    },
    "metabric": {
        "pam50": {"NC": None, "claudin-low": None},
        "node_positive": lambda v: int(v > 0),
    },
    "gse25066": {
        "node_positive": lambda v: N_STAGE[v[1]],
        "stage": lambda v: NUMERALS.get(v.rstrip("ABC")),
    },
    "scanb": {
        "node_positive": {"NodeNegative": 0, "NodePositive": 1},
        "months": lambda days: days / 30.44,
    },
}
SURVIVAL = {"survival": ("months", "dead")}


@pytest.fixture(scope="module")
def merged(public_data):
    def read(name):
        return read_clinical(public_data / name)

    gdc = read("tcga_clinical/raw/nationwidechildrens.org_clinical_patient_brca.txt")
    patients = read("metabric/raw/data_clinical_patient_with_rfs_commas.txt")
    tables = {
        "tcga": gdc.join(
            read("tcga_clinical/raw/cbioportal_pancan_data_clinical_patient.txt")
        ),
        "metabric": read("metabric/raw/data_clinical_sample.txt").join(
            patients, on="PATIENT_ID"
        ),
        "gse25066": read("gse25066/clinical.csv"),
        "scanb": read("scanb/clinical_full.csv").query("not isRepl"),
    }
    wanted = {
        c: [
            n
            for n in t
            if n in RENAME[c] or n in ("grade", "COHORT", "instrument_model")
        ]
        for c, t in tables.items()
    }
    return merge_cohorts(
        {c: t[wanted[c]] for c, t in tables.items()}, rename=RENAME, recode=RECODE
    )


@pytest.mark.parametrize("held_out", ["scanb", "metabric"])
def test_modules_of_three_cohorts_replicate_in_the_fourth(merged, held_out):
    finder = RDNModuleFinder(BUFAMAssociator(survival=SURVIVAL), random_state=0)
    finder.fit(merged.drop(index=held_out, level="cohort"))
    result = replicate(finder, merged.loc[held_out])
    print(held_out, finder.modules_, result, sep="\n")
    assert held_out not in finder.cohorts_
    assert any({"er", "pr", "pam50"} <= set(module) for module in finder.modules_)
    assert result.n_testable > 30
    assert result.share_replicated >= 0.8


def test_censored_times_are_not_plain_numbers(merged):
    z = BUFAMAssociator(survival=SURVIVAL).fit(merged).to_matrix("z")["survival"]
    plain = BUFAMAssociator().fit(merged).to_matrix("z")["months"]
    print(
        z[["metastasis", "instrument_model"]], plain[["metastasis", "instrument_model"]]
    )
    assert z["metastasis"] < -3 < plain["metastasis"]
    assert abs(z["instrument_model"]) < 1 < 4 < abs(plain["instrument_model"])


def test_adjusting_shrinks_the_apparent_harm_of_chemotherapy(public_data):
    table = read_clinical(public_data / "metabric/clinical.csv")
    result = compare_survival(
        table[table["CLAUDIN_SUBTYPE"] != "NC"],
        time="RFS_MONTHS",
        event="RFS_STATUS",
        group="CLAUDIN_SUBTYPE",
        treatment="CHEMOTHERAPY",
        covariates=[
            "AGE_AT_DIAGNOSIS",
            "TUMOR_SIZE",
            "GRADE",
            "LYMPH_NODES_EXAMINED_POSITIVE",
        ],
    )
    print(result.hazard_ratios.round(2).to_string(), result.interaction_pvalue)
    luminal = result.hazard_ratios.loc["LumA", "YES"]
    assert luminal["crude"] > 1.5 * luminal["adjusted"]
