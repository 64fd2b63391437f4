"""Posterior draws as the netCDF-4 file that ArviZ opens."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.tables import one_line


def write_draws(draws: Mapping[str, Array], path: Path) -> None:
    """Write draws shaped (chain, draw) as the group ``posterior``.

    A netCDF-4 dimension is an HDF5 dimension scale. A name cannot hold a slash, which becomes
    ``|``, and one that is already taken gets a ``_``.
    """
    with h5py.File(path, "w", locking=False, track_order=True) as file:
        group = file.create_group("posterior", track_order=True)
        group.attrs["inference_library"] = "sasweave"
        scales = []
        for name, size in zip(("chain", "draw"), next(iter(draws.values())).shape, strict=True):
            scales.append(group.create_dataset(name, data=np.arange(size)))
            scales[-1].make_scale(name)
        for name, values in draws.items():
            name = one_line(name).replace("/", "|") or "_"
            while name in group:
                name += "_"
            variable = group.create_dataset(name, data=values)
            for dimension, scale in zip(variable.dims, scales, strict=True):
                dimension.attach_scale(scale)
