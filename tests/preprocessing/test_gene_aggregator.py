import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from skhetero import GeneAggregator, merge_views

PROMOTER = ["TSS1500", "TSS200", "5'UTR", "1stExon"]
REFERENCES = {
    "mean": lambda block: block.mean(axis=1),
    "median": lambda block: block.median(axis=1),
    "min": lambda block: block.min(axis=1),
    "max": lambda block: block.max(axis=1),
    "sum": lambda block: block.sum(axis=1, skipna=False),
    "extreme": lambda block: block.apply(
        lambda row: max(row.dropna(), key=lambda v: (abs(v), v), default=np.nan), axis=1
    ),
    "highest_mean": lambda block: block[block.mean().idxmax()],
    "highest_variance": lambda block: block[block.var(ddof=0).idxmax()],
}
MANIFEST = pd.DataFrame(
    {
        "probe": ["p0", "p1", "p2", "p3", "elsewhere"],
        "gene": ["A;A", "A;B", "B", None, "C"],
        "region": ["TSS200;5'UTR", "Body;TSS1500", "Body", None, "3'UTR"],
    }
)


@pytest.fixture
def X():
    return pd.DataFrame(
        [[1.0, 2, 4, 8], [16, 32, 64, 128]], ["s", "t"], ["p0", "p1", "p2", "p3"]
    )


@pytest.mark.parametrize("statistic", REFERENCES)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    seed=st.integers(0, 2**16),
    n_probes=st.sampled_from([2, 5, 12, 40, 400]),
    order=st.sampled_from("CF"),
)
def test_agrees_with_pandas(statistic, seed, n_probes, order):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(6, n_probes))
    if not statistic.startswith("highest"):
        values = values.round(seed % 3)
    values[2:][rng.random((4, n_probes)) < 0.2] = np.nan
    X = pd.DataFrame(np.array(values, order=order), copy=False)
    mapping = {p: rng.choice(list("ABC"), rng.integers(1, 4)).tolist() for p in X}
    expected = {
        gene: REFERENCES[statistic](X[[p for p in X if gene in mapping[p]]])
        for gene in sorted(set().union(*mapping.values()))
    }
    result = GeneAggregator(mapping, statistic=statistic, max_missing=1).fit_transform(
        X
    )
    assert_frame_equal(result, pd.DataFrame(expected), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    "mapping",
    [
        MANIFEST,
        MANIFEST.set_index("probe"),
        MANIFEST.astype("category"),
        MANIFEST.set_axis(
            ["IlmnID", "UCSC_RefGene_Name", "UCSC_RefGene_Group"], axis=1
        ),
        pl.from_pandas(MANIFEST),
        pd.DataFrame(
            {
                "ID": ["p0", "p1", "p2", "p3"],
                "Gene Symbol": ["A", "A /// B", "B", "---"],
            }
        ),
        pd.Series(list("ABABB"), ["p0", "p1", "p1", "p2", "p2"]),
        {"p0": "A", "p1": {"B", "A"}, "p2": ["B"], "p3": []},
        {"p0": "A;", "p1": "B; A", "p2": ("B", None), "p3": "NA"},
    ],
)
def test_forms_of_mapping(X, mapping):
    fitted = GeneAggregator(mapping).fit(X)
    assert fitted.transform(X).to_dict("list") == {"A": [1.5, 24], "B": [3, 48]}
    assert fitted.mapping_.sum(axis=1).tolist() == ["p0A", "p1A", "p1B", "p2B"]
    assert fitted.n_probes_.to_dict() == {"A": 2, "B": 2}


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ("promoter", {"A": 1, "B": 2}),
        ("body", {"A": 2, "B": 4}),
        (["TSS200"], {"A": 1}),
        (["promoter", "Body"], {"A": 1.5, "B": 3}),
    ],
)
def test_each_region_goes_with_its_own_gene(X, regions, expected):
    result = GeneAggregator(MANIFEST, regions=regions).fit_transform(X)
    assert result.loc["s"].to_dict() == expected


def test_genes_listed_once_beside_a_region_for_each_transcript(X):
    regions = [
        "Body;TSS200",
        "TSS200;5'UTR;TSS200",
        "Body;Body;Body",
        "TSS200;Body;Body",
    ]
    mapping = pd.DataFrame(
        {"gene": ["A", "B;C", "B;D", "A;E"], "region": regions}, X.columns
    )
    with pytest.warns(UserWarning, match="1 probe.*'p3'.*'A;E' beside"):
        result = GeneAggregator(mapping, regions="promoter").fit_transform(X)
    assert result.loc["s"].to_dict() == {"A": 1, "B": 2, "C": 2}


def test_missingness_is_learned_in_fit_from_samples_with_the_assay(X):
    training = pd.concat([X, X, X * np.nan, X * np.nan], ignore_index=True)
    training.loc[0, "p0"] = training.loc[:1, "p2"] = np.nan
    fitted = GeneAggregator(MANIFEST, max_missing=0.25).fit(training)
    assert fitted.missing_share_.to_dict() == {"p0": 0.25, "p1": 0, "p2": 0.5}
    assert fitted.transform(X).loc["s"].to_dict() == {"A": 1.5, "B": 2}
    assert fitted.transform(X * np.nan).isna().all(axis=None)
    assert list(fitted.set_params(min_probes=2).fit_transform(training)) == ["A"]


def test_the_chosen_probe_stays(X):
    fitted = GeneAggregator(MANIFEST, statistic="highest_mean").fit(X)
    assert fitted.transform(-X).loc["s"].to_dict() == {"A": -2, "B": -4}


def test_only_probes_in_use_are_read(X):
    fitted = GeneAggregator(MANIFEST).fit(X.assign(p3="text"))
    expected = fitted.transform(X.assign(p3=np.inf))
    assert_frame_equal(fitted.transform(X[["p2", "p1", "p0"]]), expected)
    with pytest.raises(ValueError, match="'p2' holds inf"):
        fitted.transform(X.assign(p2=np.inf))
    with pytest.warns(UserWarning, match="2 of the 3 columns"):
        assert fitted.transform(X[["p1", "p2"]]).loc["s"].tolist() == [2, 3]


def test_views_keep_their_names_and_stay_apart(X):
    result = GeneAggregator(MANIFEST).fit_transform(merge_views({"m": X, "n": 2 * X}))
    assert result.loc["s"].to_dict() == {"m__A": 1.5, "m__B": 3, "n__A": 3, "n__B": 6}


def test_arrays_and_entrez_ids(X):
    fitted = GeneAggregator(pd.Series({"x0": 7157, "x1": None, "x3": 7157}))
    result = fitted.fit_transform(X.to_numpy(np.float32))
    assert result.dtype == np.float32
    assert result.tolist() == [[4.5], [72]]
    assert [str(name) for name in fitted.get_feature_names_out()] == ["7157"]


@pytest.mark.parametrize(
    ("mapping", "options", "message"),
    [
        ({"A": ["p0", "p1"]}, {}, "X has 'p0'.*the mapping 'A'"),
        ({}, {}, "No column of X"),
        (MANIFEST.rename(columns={"gene": "g"}), {}, "no column 'gene'.*'g'"),
        ({"p0": "A"}, {"regions": "promoter"}, "with a column 'region'"),
        (MANIFEST, {"regions": ["TSS200", "TSS20"]}, "'TSS20', and.*'TSS200'"),
        (MANIFEST, {"regions": "3'UTR"}, "no gene in regions"),
        (MANIFEST, {"regions": []}, "no gene in regions"),
        (MANIFEST, {"min_probes": 3}, "No gene has min_probes=3"),
    ],
)
def test_bad_mappings(X, mapping, options, message):
    with pytest.raises(ValueError, match=message):
        GeneAggregator(mapping, **options).fit(X)


@pytest.mark.parametrize("regions", [None, "promoter"])
def test_colon_methylation_agrees_with_groupby(public_data, regions):
    beta = pd.read_parquet(public_data / "methylation_coad/beta.parquet")
    manifest = pd.read_csv(
        public_data / "methylation_annotation/probes_450k_slice.csv.gz"
    )
    links = manifest.set_index("probe").loc[beta.columns, ["gene", "region"]].dropna()
    if regions:
        # This table lists each gene once, so that only these rows are unambiguous.
        inside = (
            links["region"].str.split(";").explode().isin(PROMOTER).groupby(level=0)
        )
        links = links[links["gene"].str.count(";").eq(0) | inside.all()[links.index]]
        links = links[inside.any()[links.index]]
        manifest = manifest[
            manifest["gene"].str.count(";").eq(0) | manifest["probe"].isin(links.index)
        ]
    links = links.assign(gene=links["gene"].str.split(";")).explode("gene")
    links = links["gene"].reset_index(name="gene").drop_duplicates().to_numpy()
    expected = beta[links[:, 0]].T.groupby(links[:, 1]).mean().T
    result = GeneAggregator(manifest, regions=regions, max_missing=1).fit_transform(
        beta
    )
    assert list(result) == list(expected)
    assert_allclose(result, expected, rtol=1e-6)
