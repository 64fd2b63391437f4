"""Write the simulated data that the example jobs read, into examples/data."""

from pathlib import Path

import numpy as np

import sasweave as sw
from sasweave.studies import (
    CountingNoise,
    Measurement,
    Particle,
    Peak,
    simulate,
    simulate_elution,
    simulate_titration,
)


def core_shell(folder: Path) -> None:
    """Write a SAXS and a SANS curve of one core-shell particle."""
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


def write_frames(series: sw.Series, folder: Path) -> None:
    """Write one file for each frame, as a beamline does."""
    folder.mkdir(exist_ok=True)
    for n, columns in enumerate(zip(series.intensity.T, series.sigma.T, strict=True)):
        sw.write(sw.Curve(series.q, *columns), folder / f"frame_{n:03}.dat")


def elution(folder: Path) -> None:
    """Write an unsubtracted SEC run: a dimer of Rg 34 A on the front of a monomer of 24 A."""
    peaks = {
        "dimer": Peak(Particle(34, 2.2), centre=105, width=9, height=0.35),
        "monomer": Peak(Particle(24, 1.3), centre=130, width=9),
    }
    write_frames(
        simulate_elution(peaks, frames=220, buffer=0.3, drift=0.015).series, folder / "sec"
    )


def titration(folder: Path) -> None:
    """Write a subtracted titration: Rg goes from 22 to 29 A, half way at 50 uM of ligand."""
    ligand = np.geomspace(0.5, 5000, 14).round(1)
    truth = simulate_titration(Particle(22), Particle(29, 2.4), ligand, midpoint=50, hill=1.5)
    write_frames(truth.series, folder / "titration")
    rows = (f"frame_{n:03}.dat,{amount}\n" for n, amount in enumerate(ligand))
    (folder / "ligand.csv").write_text("file,ligand (uM)\n" + "".join(rows))


if __name__ == "__main__":
    data = Path(__file__).parent / "data"
    data.mkdir(exist_ok=True)
    for write in (core_shell, elution, titration):
        write(data)
