"""Landscape files that are damaged, edited or foreign."""

import gzip
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from skhetero.landscape import load_landscape

from .common import Form, Sample, zipped

DATA = Path(__file__).parents[2] / "data"
REFUSED = "damaged, or is not a landscape file"


def _saved(save, *array, **arrays):
    content = io.BytesIO()
    save(content, *array, **arrays)
    return content.getvalue()


def landscape():
    whole = (DATA / "landscape_v1.npz").read_bytes()
    stored = pd.read_csv(DATA / "landscape_v1_placed.csv", index_col=[0, 1])
    arrays = dict(np.load(io.BytesIO(whole)))
    header = json.loads(arrays["header"].tobytes())

    def edited(header=header, **changes):
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return _saved(np.savez, **arrays | changes | {"header": text})

    def with_entry(**entry):
        return edited(header | {"landscape": header["landscape"] | entry})

    def place(path):
        return load_landscape(path).transform(stored).to_numpy()

    middle = len(whole) // 2
    refused = {
        "empty": b"",
        "cut in half": whole[:middle],
        "its last byte lost": whole[:-1],
        "a byte changed": whole[:middle]
        + bytes([whole[middle] ^ 1])
        + whole[middle + 1 :],
        "line ends converted": whole.replace(b"\n", b"\r\n"),
        "gzip": gzip.compress(whole),
        "zip": zipped(whole),
        "a table": b"gene,a\nESR1,1\n",
        "a pickle": pickle.dumps({"axes": [1]}),
        "one array": _saved(np.save, np.ones(3)),
        "other arrays": _saved(np.savez, x=np.ones(3)),
        "another program's header": edited({"format": "other", "version": 1}),
        "a list as header": edited([1]),
        "an unknown parameter": with_entry(parameters={"colour": 1}),
        "noise that is not a number": with_entry(noise=float("nan")),
        "NaN in the axes": edited(axes=arrays["axes"] * np.nan),
        **{
            f"{name} shortened": edited(**{name: arrays[name][..., :-1]})
            for name in ("mean", "weights", "axes", "variances", "readout", "reference")
        },
    }
    forms = {
        "clean": Form(whole, suffix=".npz"),
        "another suffix": Form(whole),
        "packed again": Form(edited()),
        "a newer version": Form(edited(header | {"version": 99}), "Upgrade"),
        **{name: Form(content, REFUSED) for name, content in refused.items()},
    }
    return Sample(place, stored.filter(like="component_").to_numpy(), forms)
