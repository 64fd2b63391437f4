import numpy as np
import pytest

JOB = """\
task = "fit"
errors = "as_given"

[model]
name = "sphere"
radius = { mean = 28, sd = 5 }

[datasets.a]
file = "r30.dat"
"""


@pytest.fixture
def folder(tmp_path):
    """A folder with curves of spheres, r30.dat, r35.dat and r40.dat, and a job.toml."""
    q = np.linspace(0.01, 0.3, 150)
    for radius in (30, 35, 40):
        x = q * radius
        clean = (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2 + 1e-3
        noisy = clean * np.random.default_rng(radius).normal(1, 0.03, len(q))
        np.savetxt(tmp_path / f"r{radius}.dat", np.column_stack([q, noisy, 0.03 * clean]))
    (tmp_path / "job.toml").write_text(JOB)
    return tmp_path


@pytest.fixture
def job(folder):
    """Write the folder's job with some text replaced, and return its path."""

    def write(*changes, name="changed.toml"):
        text = JOB
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (folder / name).write_text(text)
        return folder / name

    return write
