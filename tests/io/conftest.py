import numpy as np
import pytest


@pytest.fixture
def columns():
    """q, I, sigma and dq of a noisy curve, rounded so that every way to write them is exact."""
    q = np.linspace(0.008, 0.4, 50)
    clean = 2500 * np.exp(-((15 * q) ** 2)) + 0.5
    sigma = 0.02 * np.sqrt(clean) + 0.4
    intensity = clean + sigma * np.random.default_rng(1).standard_normal(len(q))
    return np.round([q, intensity, sigma, np.hypot(0.002, 0.04 * q)], 4)


@pytest.fixture
def text():
    """Return columns as lines of text."""

    def join(*columns, separator=" ", form="{:.8g}"):
        rows = zip(*columns, strict=True)
        return "".join(separator.join(map(form.format, row)) + "\n" for row in rows)

    return join


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and return the path."""

    def save(content, name="curve.dat", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save
