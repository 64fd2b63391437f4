"""Write the simulated data that the example jobs read, into examples/data."""

from pathlib import Path

import numpy as np
import simulate_series

import sasweave as sw
from sasweave.studies import CountingNoise, Measurement, simulate


def main(folder: Path) -> None:
    """Write a SAXS and a SANS curve of one core-shell particle, and the example series."""
    folder.mkdir(parents=True, exist_ok=True)
    sizes = {"size": sw.models.SchulzSizes(0.08)}
    xray = sw.models.CoreShell(32, 14, contrasts=[1, 2.4], dispersity=sizes)
    neutron = xray.replace(contrasts=[1, 0.15])
    measurements = {
        "saxs": Measurement(
            np.linspace(0.008, 0.35, 400),
            xray,
            scale=0.5,
            background=2e-4,
            noise=CountingNoise(exposure=4e6, buffer=0.02),
        ),
        "sans": Measurement(
            np.geomspace(0.006, 0.3, 70),
            neutron,
            scale=2.0,
            background=0.01,
            resolution=0.05,
            noise=CountingNoise(exposure=1e5, buffer=0.05),
            sigma_factor=0.5,  # error bars that are too small, as real ones often are
        ),
    }
    for name, curve in simulate(measurements, seed=1).items():
        sw.write(curve, folder / f"{name}.dat")
    simulate_series.main(folder)


if __name__ == "__main__":
    main(Path(__file__).parent / "data")
