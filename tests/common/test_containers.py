"""AnnData, MuData, sparse matrices and Arrow tables, beside the same pandas frame."""

from contextlib import nullcontext

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import skhetero as sk
from skhetero._core import checks
from skhetero._core.cohorts import find_cohorts, warn_of_patients
from skhetero._core.frames import to_pandas
from skhetero._core.row_order import check_row_order
from skhetero.landscape import neighborhood_stability
from skhetero.tables import infer_feature_types
from tests.estimators import (
    assert_same,
    data_for,
    differences,
    every,
    learned,
    make,
    make_data,
    outputs,
    transformers,
)
from tests.paths import ROOT
from tests.project.test_layers import imports

advice = pytest.mark.filterwarnings("ignore::UserWarning")


def as_anndata(X, store=np.array, **obs):
    table = X.index.to_frame().droplevel("cohort").drop(columns="sample").assign(**obs)
    return anndata.AnnData(store(X.to_numpy()), table, pd.DataFrame(index=X.columns))


def as_mudata(modalities, **options):
    import mudata

    return mudata.MuData(modalities, **options)


def cells(n=6, ids=None, **obs):
    index = [f"s{i}" for i in (range(n) if ids is None else ids)]
    values = np.arange(2.0 * len(index)).reshape(-1, 2)
    return anndata.AnnData(values, pd.DataFrame(obs, index))


def assert_same_fit(name, X, frame, y, **params):
    """`X` gives what `frame` does, in every attribute and output."""
    fitted, expected = (make(name, **params).fit(table, y) for table in (X, frame))
    assert differences(learned(fitted), learned(expected)) == []
    assert_same(outputs(fitted, X), outputs(expected, frame))
    return fitted


@every
@advice
def test_anndata_is_its_frame(name):
    X, y = data_for(name, n=60, p=6)
    # In the same memory order, sums agree to the last digit.
    X = pd.DataFrame(np.ascontiguousarray(X), X.index, X.columns, copy=False)
    adata = as_anndata(X, sparse.csr_matrix, label=y)
    fitted = assert_same_fit(name, adata, X, adata.obs["label"])
    assert fitted.feature_names_in_.tolist() == X.columns.tolist()
    if hasattr(fitted, "transform"):
        assert_frame_equal(fitted.transform(adata), fitted.transform(X))


@every
@advice
def test_a_sparse_matrix_is_its_array(name):
    X, y = data_for(name, n=60, p=6)
    values = np.ascontiguousarray(X.mask(X < 0, 0))
    fitted = assert_same_fit(name, sparse.csr_array(values), values, y, cohort=None)
    if hasattr(fitted, "transform"):
        assert type(fitted.transform(sparse.coo_matrix(values))) is np.ndarray


def two_modalities():
    X, y = make_data(60)
    rna, protein = X.iloc[:50, :6], X.iloc[:9:-1, 6:]
    mdata = as_mudata(
        {"rna": as_anndata(rna, sparse.csr_matrix), "protein": as_anndata(protein)}
    )
    mdata.obs["label"] = pd.Series(y, X.index.get_level_values("sample"))
    parts = rna.add_prefix("rna__"), protein.add_prefix("protein__")
    frame = pd.concat([part.reindex(X.index) for part in parts], axis=1)
    order = X.index.get_level_values("sample").get_indexer(mdata.obs_names)
    return mdata, frame.iloc[order].rename_axis(["cohort", mdata.obs_names.name])


def test_mudata_has_a_view_for_each_modality():
    mdata, frame = two_modalities()
    assert_frame_equal(to_pandas(mdata), frame)
    for rows in ([55, 3, 20], [1, 2]):
        assert_frame_equal(to_pandas(mdata[rows]), frame.iloc[rows])
    fitted, expected = (
        sk.SMOMKLClassifier().fit(X, mdata.obs["label"]) for X in (mdata, frame)
    )
    assert_same(outputs(fitted, mdata), outputs(expected, frame))
    assert list(fitted.views_) == ["rna", "protein"]
    scaler = sk.CohortScaler()
    assert_frame_equal(scaler.fit_transform(mdata), scaler.fit_transform(frame))


@given(
    st.lists(
        st.lists(st.integers(0, 7), min_size=1, unique=True), min_size=1, max_size=3
    )
)
def test_each_value_of_a_modality_stays_with_its_sample(samples):
    modalities = {f"m{k}": cells(ids=ids) for k, ids in enumerate(samples)}
    for name, modality in modalities.items():
        modality.var_names = [f"{name}a", f"{name}b"]
    frame = to_pandas(as_mudata(modalities))
    for name, modality in modalities.items():
        own = frame.filter(like=f"{name}__")
        assert_array_equal(own.loc[modality.obs_names], modality.X)
        assert own.drop(modality.obs_names).isna().all(axis=None)


@advice
@pytest.mark.parametrize("kind", ["AnnData", "MuData"])
def test_cross_validation_and_search(kind):
    X, y = make_data(60, signal=0.5)
    data, X = (as_anndata(X, label=y), X) if kind == "AnnData" else two_modalities()
    y = data.obs["label"]
    model = make_pipeline(sk.CohortScaler(), sk.SMOMKLClassifier())
    options = {
        "cv": KFold(3, shuffle=True, random_state=0),
        "scoring": "roc_auc",
        "error_score": "raise",
    }
    ours, expected = (cross_val_score(model, t, y, **options) for t in (data, X))
    assert_same(ours, expected)
    search = GridSearchCV(model, {"smomklclassifier__C": [0.1, 1]}, **options)
    ours, expected = (clone(search).fit(t, y).decision_function(t) for t in (data, X))
    assert_same(ours, expected)


def test_labels_in_another_order_are_refused():
    X, y = make_data()
    adata = as_anndata(X, label=y)
    check_row_order(adata, y=adata.obs["label"])
    with pytest.raises(ValueError, match="ids of X in another order"):
        check_row_order(adata, y=adata.obs["label"][::-1])


@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_views_and_files(store, tmp_path):
    X = make_data(12).X
    adata, rows = as_anndata(X, store), [9, 0, 4]
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for data in (adata, backed):
        assert_frame_equal(to_pandas(data), X)
        assert_frame_equal(to_pandas(data[rows]), X.iloc[rows])
        assert_frame_equal(to_pandas(data[:, ["g3", "g1"]]), X[["g3", "g1"]])
    backed.file.close()


@pytest.mark.parametrize(
    ("obs", "levels"),
    [
        ({"label": [0, 1] * 3, "age": range(6)}, []),
        ({"Batch ID": list("aaabbb"), "x__cohort": 1}, ["Batch ID", "x__cohort"]),
        ({"donor": list("ppqqrr"), "study": list("aaaabb")}, ["study", "donor"]),
        ({"sample": list("tnmtnm"), "patient": list("ppqqrr")}, ["patient"]),
        ({"patient": [*"pqrs", None, None]}, []),
        ({"is_case": [0, 1] * 3}, []),
    ],
)
def test_which_columns_of_obs_join_the_index(obs, levels):
    frame = to_pandas(cells(**obs))
    assert frame.index.names == [*levels, None]
    assert frame.columns.tolist() == ["0", "1"]


def test_repeated_patients_are_noticed():
    frame = to_pandas(as_anndata(make_data().X, donor=np.arange(90) // 2))
    with pytest.warns(UserWarning, match="90 rows are of 45 patients"):
        warn_of_patients(frame, find_cohorts(frame, "auto", []))


def test_any_column_can_be_the_cohort_and_reaches_the_next_step():
    X = make_data().X
    adata = as_anndata(X)
    adata.obs = adata.obs.rename(columns={"cohort": "tissue"})
    scaled = sk.CohortScaler(cohort="tissue").fit_transform(adata)
    assert_same(scaled, sk.CohortScaler().fit_transform(X))
    for cohort in ("auto", "tissue"):
        assert sk.CohortScaler(cohort=cohort).fit(scaled).cohorts_.tolist() == [*"abc"]
    assert (
        infer_feature_types(adata, cohort="tissue").shape
        == infer_feature_types(X).shape
    )
    with pytest.raises(ValueError, match="cohort names 'organ'"):
        sk.CohortScaler(cohort="organ").fit(adata)


@advice
def test_a_landscape_is_refitted_within_the_picked_cohorts():
    X = make_data().X
    adata = as_anndata(X)
    adata.obs = adata.obs.rename(columns={"cohort": "tissue"})
    ours, expected = (
        neighborhood_stability(
            sk.FrozenPCALandscape(3, cohort=cohort, random_state=0).fit(table),
            table,
            n_refits=2,
            random_state=0,
        )
        for table, cohort in ((adata, "tissue"), (X, "auto"))
    )
    assert_same(ours, expected)


def test_two_columns_that_could_be_the_cohort_need_a_choice():
    adata = cells(study=list("aaabbb"), batch=list("xyxyxy"))
    with pytest.raises(ValueError, match="could each be the cohort"):
        sk.CohortScaler().fit(adata)
    assert sk.CohortScaler(cohort="batch").fit(adata).cohorts_.tolist() == ["x", "y"]


def cohorts_of(data, cohort="auto"):
    return sk.CohortScaler(cohort=cohort).fit(data).cohorts_.tolist()


@advice
def test_where_mudata_keeps_its_cohorts():
    mdata = as_mudata(
        {"rna": cells(batch=list("aaabbb")), "atac": cells(batch=list("xyxyxy"))}
    )
    with pytest.raises(ValueError, match="'rna:batch' puts the 6 rows in 2 groups"):
        cohorts_of(mdata)
    assert cohorts_of(mdata, "atac:batch") == ["x", "y"]
    assert cohorts_of(mdata, None) == [None]
    mdata.obs["batch"] = list("uuuvvv")
    assert cohorts_of(mdata) == ["u", "v"]

    copied = as_mudata({"rna": cells(tissue=list("aaabbb"))})
    copied.obs["rna:site"] = list("pppqqq")
    assert cohorts_of(copied) == ["p", "q"]
    assert cohorts_of(copied, "tissue") == ["a", "b"]


@advice
def test_what_cannot_be_read():
    with pytest.raises(ValueError, match=r"no values in \.X"):
        to_pandas(anndata.AnnData(obs=cells().obs, var=cells().var))
    with pytest.raises(ValueError, match="duplicate column names: '0'"):
        to_pandas(cells()[:, [0, 0]])
    stacked = as_mudata({"a": cells(ids=[0, 1]), "b": cells(ids=[2, 3])}, axis=1)
    with pytest.raises(ValueError, match=r"merge_cohorts\(dict\(X.mod\)\)"):
        to_pandas(stacked)
    assert sk.merge_cohorts(dict(stacked.mod)).shape == (4, 2)
    mdata = as_mudata({"rna": cells(), "atac": cells(3)})
    mdata.mod["atac"].obs_names = ["s0", "s0", "s1"]
    with pytest.raises(ValueError, match=r"'atac' .* obs_names repeat: 's0'"):
        to_pandas(mdata)


def test_neither_library_is_imported():
    sources = (ROOT / "skhetero").rglob("*.py")
    imported = {parts[0] for path in sources for parts in imports(path)}
    assert "pandas" in imported
    assert not imported & {"anndata", "mudata", "skops"}


@advice
def test_what_would_not_fit_as_a_dense_table_is_refused(monkeypatch):
    monkeypatch.setattr(checks, "free_memory", lambda: 1e8)
    matrix = sparse.csr_matrix((200_000, 100))
    adata = anndata.AnnData(matrix)
    for X in (matrix, adata, pd.DataFrame.sparse.from_spmatrix(matrix)):
        with pytest.raises(ValueError, match=r"dense table of shape \(200000, 100\)"):
            sk.CohortScaler(cohort=None).fit(X)


def test_modalities_that_would_not_fit_side_by_side_are_refused(monkeypatch):
    monkeypatch.setattr(checks, "free_memory", lambda: 1e8)
    parts = {name: anndata.AnnData(sparse.csr_matrix((3000, 3000))) for name in "ab"}
    parts["b"].var_names = "b" + parts["b"].var_names
    with pytest.raises(ValueError, match=r"dense table of shape \(3000, 6000\)"):
        to_pandas(as_mudata(parts))


def test_sparse_columns_keep_their_own_fill_value():
    frame = pd.DataFrame({"a": [0, 1.0], "b": [np.nan, 2], "c": ["x", "y"]}, [7, 7])
    stored = {"a": pd.SparseDtype(float, 0), "b": pd.SparseDtype(float, np.nan)}
    assert_frame_equal(to_pandas(frame.astype(stored)), frame)


# Neither in the order of the alphabet, nor of the rows, nor of a known scale.
LEVELS = ["pale", "dusky", "vivid"]


def typed_table(library):
    """A table whose every column tells the classes apart, and the classes."""
    y = np.arange(40) % 2
    shade = [None, *np.array(LEVELS)[np.where(y, 2, np.arange(40) % 4 // 2)][1:]]
    columns = {
        "shade": pa.array(pd.Categorical(shade, LEVELS, ordered=True)),
        "count": pa.array([None, *(5 * y + np.arange(40) % 3)[1:]], pa.int16()),
        "dose": pa.array(y + np.linspace(0, 0.5, 40), pa.float32()),
        "flag": pa.array([None, *(y[1:] == 1).tolist()]),
    }
    if library == "pyarrow":
        return pa.table(columns), y
    shade = pl.col("shade").cast(pl.String).cast(pl.Enum(LEVELS))
    return pl.DataFrame(pa.table(columns)).with_columns(shade), y


libraries = pytest.mark.parametrize("library", ["pyarrow", "polars"])


@libraries
def test_levels_keep_their_order_and_nulls_are_missing(library):
    types = infer_feature_types(typed_table(library)[0])
    assert types["type"].tolist() == ["ordinal", "numeric", "numeric", "binary"]
    assert list(types.loc["shade", "levels"]) == LEVELS
    assert types["n"].tolist() == [39, 39, 40, 39]


def test_arrow_dictionaries_however_they_are_stored():
    def chunk(codes, levels):
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=True)

    chunks = [chunk([1, 2], ["pale", "dusky", None]), chunk([2, None], LEVELS)]
    table = pa.table({"shade": pa.chunked_array(chunks)})
    expected = pd.Categorical(["dusky", None, "vivid", None], LEVELS, ordered=True)
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_frame_equal(to_pandas(X), pd.DataFrame({"shade": expected}))


@libraries
@advice
def test_selectors_keep_column_types(library):
    X, y = typed_table(library)
    selector = sk.BUFAMAssociator(min_features=4, min_coverage=0).fit(X, y)
    assert selector.transform(X).equals(X)
    assert (
        selector.transform(X.select(["count"]))
        .select(["count"])
        .equals(X.select(["count"]))
    )
    as_pandas = selector.set_output(transform="pandas").transform(X)
    assert as_pandas["shade"].dtype == pd.CategoricalDtype(LEVELS, ordered=True)
    assert as_pandas["dose"].dtype == np.float32
    selector.set_output(transform="polars")
    expected = typed_table("polars")[0]
    assert selector.transform(X).schema == expected.schema
    assert selector.transform(X).equals(expected)
    assert selector.transform(as_pandas)["shade"].dtype == pl.Enum(LEVELS)


@advice
def test_a_selector_fitted_on_an_array_goes_by_position():
    X, y = make_data(p=3)
    selector = sk.RankSumSelector(min_features=3).fit(X.to_numpy(), y)
    table = pa.table(list(X.to_numpy().T), names=["x1", "x2", "x3"])
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert_array_equal(selector.transform(table).to_pandas(), X)


CONTAINERS = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


@transformers
@advice
def test_each_container_in_and_out(name):
    X, y = data_for(name, n=60, p=6)
    X = X.reset_index(drop=True).astype(np.float32).mask(np.eye(*X.shape, dtype=bool))
    arrow = pa.Table.from_pandas(X)
    fitted = make(name).fit(arrow, y)
    expected = make(name).fit(X, y).transform(X)

    def check(result, kind):
        assert type(result) is kind
        frame = result if kind is pd.DataFrame else result.to_pandas()
        assert_frame_equal(frame, expected, check_column_type=False, atol=1e-5)

    for table in (arrow, pl.DataFrame(arrow)):
        check(fitted.transform(table), type(table))
        for container, kind in CONTAINERS.items():
            with config_context(transform_output=container):
                check(fitted.transform(table), kind)
    for container, kind in CONTAINERS.items():
        check(fitted.set_output(transform=container).transform(arrow), kind)
    with config_context(transform_output="polars"):
        check(fitted.set_output(transform="default").transform(arrow), pa.Table)


@pytest.mark.parametrize("container", CONTAINERS)
def test_anndata_obeys_set_output(container):
    X = make_data().X
    scaler = clone(sk.CohortScaler().set_output(transform=container))
    loses_cohorts = (
        pytest.warns(sk.CohortWarning) if container == "polars" else nullcontext()
    )
    with loses_cohorts:
        result = scaler.fit_transform(as_anndata(X))
    assert type(result) is CONTAINERS[container]
    assert list(result.columns) == X.columns.tolist()
    assert_same(result.to_numpy(), sk.CohortScaler().fit_transform(X))
