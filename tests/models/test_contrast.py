import numpy as np
import periodictable
import pytest
from periodictable import fasta

import sasweave as sw
from sasweave import models as m

LYSOZYME = (
    "KVFGRCELAAAMKRHGLDNYRGYSLGNWVCAAKFESNFNTQATNRNTDGSTDYGILQINSRWWCNDGRTPGSRNLCNIPCSALLSSDITASVNC"
    "AKKIVSDGNGMNAWVAWRNRCKGTDVQAWIRGCRL"
)


def test_textbook_values():
    assert m.water_sld(0) == pytest.approx(-0.56, abs=0.005)
    assert m.water_sld(1) == pytest.approx(6.38, abs=0.02)
    assert m.xray_sld("H2O@0.998") == pytest.approx(9.40, abs=0.01)
    assert m.neutron_sld("Si") == pytest.approx(2.07, abs=0.01)
    assert m.neutron_sld("C6H12", density=0.779) == pytest.approx(-0.28, abs=0.005)
    assert m.neutron_sld("C6H12", density=0.779, deuteration=1) == pytest.approx(6.69, abs=0.02)
    assert m.xray_length("Na{+}") == pytest.approx(10 * 2.818, rel=1e-4)
    assert m.molar_mass(f"aa:{LYSOZYME}") == pytest.approx(14313, abs=2)


def test_agrees_with_periodictables_own_calculators():
    protein = fasta.Sequence("lysozyme", LYSOZYME)
    for d2o in (0, 0.42, 1):
        sld = m.neutron_sld(f"aa:{LYSOZYME}", d2o=d2o)
        assert sld == pytest.approx(protein.D2Osld(D2O_fraction=d2o), rel=1e-3)
    gold = periodictable.xray_sld("Au", energy=12)[0]
    assert m.xray_sld("Au", energy=12) == pytest.approx(gold, rel=1e-6)


def test_sequences_may_be_pasted_with_spaces_and_in_lower_case():
    assert m.neutron_sld("AA: kvfg rcel\n aaam") == m.neutron_sld("aa:KVFGRCELAAAM")


def test_the_d2o_fraction_can_be_fitted():
    def model(d2o):
        sld = m.neutron_sld(f"aa:{LYSOZYME}", d2o=d2o, exchange=0.9)
        return m.Sphere(18, sld=sld, solvent_sld=m.water_sld(d2o))

    q = np.linspace(0.01, 0.2, 40)
    curve = sw.Curve(q, 0.01 * model(0.7)(q), np.full(40, 1e-4))
    dataset = sw.Dataset(curve, model(sw.Uniform(0.5, 1, 0.9, name="d2o")), scale=0.01)
    assert sw.fit({"sans": dataset}).to_dict()["parameters"]["d2o"]["value"] == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.neutron_sld("h2o"), "cannot read"),
        (lambda: m.neutron_sld(""), "empty"),
        (lambda: m.neutron_sld("KVF"), "must start with aa:"),
        (lambda: m.neutron_sld("Po"), "not known"),
        (lambda: m.neutron_sld("H2O", density=1, volume=30), "not both"),
        (lambda: m.xray_sld("H2O", density=-1), "positive"),
        (lambda: m.xray_sld("H2O@1", energy=12000), "keV"),
        (lambda: m.water_sld(42), "from 0 to 1"),
    ],
)
def test_bad_substances_are_refused(call, message):
    with pytest.raises(sw.InputError, match=message):
        call()
