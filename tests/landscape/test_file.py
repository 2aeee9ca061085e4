import io
import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skhetero import CohortScaler, FrozenPCALandscape, HousekeepingRankNormalizer
from skhetero.landscape import load_landscape, save_landscape
from tests.landscape.test_landscape import simulate
from tests.marks import one_cohort
from tests.paths import STORED

VERSION_1 = STORED / "landscape_v1.npz"


def fit(X):
    return make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape(3)).fit(X)


@pytest.mark.parametrize("names", ["text", "integers", "array"])
@one_cohort
def test_a_loaded_landscape_is_the_saved_one(names, tmp_path):
    X, _ = simulate()
    X = X.mask(np.eye(*X.shape, dtype=bool))
    X = {"text": X, "integers": X.set_axis(range(120, 0, -1), axis=1)}.get(
        names, X.values
    )
    saved, path = fit(X), tmp_path / "my landscape"
    save_landscape(saved, path, include_reference=True)
    loaded = load_landscape(path)
    assert [file.name for file in tmp_path.iterdir()] == ["my landscape"]
    assert repr(loaded) == repr(saved)
    assert_array_equal(loaded.transform(X), saved.transform(X))
    assert_array_equal(loaded.score_samples(X), saved.score_samples(X))
    Z = saved[0].transform(X)
    assert_array_equal(loaded[1].uncertainty(Z), saved[1].uncertainty(Z))
    assert_array_equal(loaded[1].kneighbors(Z)[1], saved[1].kneighbors(Z)[1])
    for before, after in zip(saved, loaded, strict=True):
        assert vars(before).keys() == vars(after).keys()


def test_patients_stay_out_unless_asked_for(tmp_path):
    X, _ = simulate()
    X = X.rename(index=lambda i: f"secret{i}", level="sample")
    save_landscape(FrozenPCALandscape(2).fit(X), tmp_path / "shared.npz")
    with np.load(tmp_path / "shared.npz", allow_pickle=False) as archive:
        assert b"secret" not in archive["header"].tobytes()
        assert all(len(X) not in array.shape for array in archive.values())
    with pytest.raises(ValueError, match="include_reference=True"):
        load_landscape(tmp_path / "shared.npz")[-1].kneighbors(X)


def test_version_1_opens_and_places_samples_where_it_did():
    stored = pd.read_csv(STORED / "landscape_v1_placed.csv", index_col=[0, 1])
    pipeline = load_landscape(VERSION_1)
    assert_allclose(pipeline.transform(stored), stored.filter(like="component_"))
    assert pipeline[-1].embedding_.shape == (79, 3)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_reported_or_harmless(tmp_path_factory, where, cut):
    content = bytearray(VERSION_1.read_bytes())
    position = int(where * len(content))
    content[position] ^= 0xFF
    path = tmp_path_factory.mktemp("damaged") / "landscape.npz"
    path.write_bytes(content[:position] if cut else content)
    try:
        outcome = load_landscape(path)[-1].components_
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "is damaged, or is not a landscape file" in outcome
    else:
        assert_array_equal(outcome, load_landscape(VERSION_1)[-1].components_)


def test_newer_and_pickled_files_are_refused(tmp_path):
    header = json.dumps({"format": "skhetero landscape", "version": 3}).encode()
    np.savez(tmp_path / "newer.npz", header=np.frombuffer(header, np.uint8))
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        load_landscape(tmp_path / "newer.npz")
    np.savez(tmp_path / "pickled.npz", header=np.array({"version": 1}))
    with pytest.raises(ValueError, match="not a landscape file"):
        load_landscape(tmp_path / "pickled.npz")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left")

    path = tmp_path / "landscape.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save_landscape(load_landscape(VERSION_1), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_only_a_fitted_normaliser_and_landscape_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save_landscape(FrozenPCALandscape(), tmp_path / "a")
    with pytest.raises(TypeError, match="CohortScaler"):
        save_landscape(
            make_pipeline(CohortScaler(), FrozenPCALandscape()), tmp_path / "a"
        )


def test_saving_over_a_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "private.npz"
    path.touch(0o600)
    before = path.stat().st_mode
    save_landscape(load_landscape(VERSION_1), path)
    assert path.stat().st_mode == before


def test_version_1_saved_again_places_gaps_as_it_did(tmp_path):
    X = pd.read_csv(STORED / "landscape_v1_placed.csv", index_col=[0, 1])
    X, old = X.mask(X.rank(axis=1, pct=True) < 0.2), load_landscape(VERSION_1)
    save_landscape(old, tmp_path / "again.npz", include_reference=True)
    again = load_landscape(tmp_path / "again.npz")
    assert_array_equal(again.transform(X), old.transform(X))
    with np.load(VERSION_1) as archive:
        assert_allclose(again[-1].explained_variance_, archive["variances"][:3])


@pytest.mark.parametrize("entry", ["header.npy", "axes.npy"])
def test_an_absurd_shape_is_refused_before_allocating(entry, tmp_path):
    absurd = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(absurd, header)
    with ZipFile(VERSION_1) as old, ZipFile(tmp_path / "a.npz", "w") as new:
        for name in old.namelist():
            new.writestr(name, absurd.getvalue() if name == entry else old.read(name))
    with pytest.raises(ValueError, match="too short for its shape"):
        load_landscape(tmp_path / "a.npz")


@pytest.mark.parametrize(
    "entry", ["mean", "origin", "platform_scales", "normalizer_means"]
)
def test_arrays_that_do_not_match_are_refused(entry, tmp_path):
    save_landscape(fit(simulate()[0]), tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as archive:
        np.savez(tmp_path / "b.npz", **dict(archive) | {entry: archive[entry][:1]})
    with pytest.raises(ValueError, match=r"damaged.* has the shape"):
        load_landscape(tmp_path / "b.npz")
