import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from chores import X, chore

import kernelfarm as kf

RELEASED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["measured", "simulated"])
def test_a_comparison_comes_back_whole(name, request, tmp_path):
    comparison = request.getfixturevalue(name)
    loaded = kf.load(comparison.save(tmp_path / "new folder" / "comparison.kf"))
    assert loaded.to_json() == comparison.to_json()
    np.testing.assert_array_equal(loaded.best.result.outputs, comparison.best.result.outputs)
    pages = (c.report(tmp_path / "report.html").read_text() for c in (comparison, loaded))
    assert len(set(pages)) == 1


def test_one_result_of_a_failed_job_keeps_its_own_ending(measured, tmp_path):
    for name in ("one", "wrong"):
        result = measured[name].result
        assert kf.load(result.save(tmp_path / "result.kf")).to_json() == result.to_json()


def test_a_sweep_comes_back_whole(farm, tmp_path):
    sweep = farm.sweep(chore, {"passes": [2, 1]}, device="qemu", state=tmp_path / "state")
    loaded = kf.load(sweep.save(tmp_path / "sweep.kf"))
    assert (loaded.trials, loaded.to_json()) == (sweep.trials, sweep.to_json())


def test_files_of_version_1_still_open():
    """These files are never written again: they stand for what users have stored."""
    sweep = kf.load(RELEASED / "sweep-1.kf")
    assert [trial.state for trial in sweep.trials] == ["succeeded", "failed"] * 2
    assert sweep.best.params == {"passes": 1, "fault": 0}
    np.testing.assert_array_equal(sweep.best.result.outputs[0], 2 * X)
    comparison = kf.load(RELEASED / "comparison-1.kf")
    assert comparison["two cores"].verdict == "faster"
    result = kf.load(RELEASED / "result-1.kf")
    assert {span.core for span in result.launches[0].timeline().spans} == {0, 1}


def test_a_damaged_foreign_or_newer_file_is_refused_by_name(measured, tmp_path):
    whole = measured.save(tmp_path / "a.kf").read_bytes()
    for data in (b"", b"{}", whole[:-40], whole[:100] + bytes(50) + whole[150:]):
        (tmp_path / "a.kf").write_bytes(data)
        with pytest.raises(ValueError, match=r"a\.kf is damaged"):
            kf.load(tmp_path / "a.kf")
    with zipfile.ZipFile(tmp_path / "b.kf", "w") as archive:
        archive.writestr("kernelfarm.json", json.dumps({"schema": 2}))
    with pytest.raises(ValueError, match="upgrade kernelfarm"):
        kf.load(tmp_path / "b.kf")


def test_a_failed_save_leaves_the_old_file(measured, tmp_path):
    result = measured["one"].result
    before = result.save(tmp_path / "a.kf").read_bytes()
    with pytest.raises(IndexError):
        replace(result, _events=[]).save(tmp_path / "a.kf")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_terminals_and_notebooks_show_origins_and_keep_text_as_text(simulated):
    name = "[bold]<img src=x>:smile:"
    comparison = kf.Comparison([replace(simulated["tuned"], name=name)])
    for shown in (comparison, replace(simulated["tuned"].result, name=name)):
        assert name in str(shown)
        assert "simulated" in str(shown)
        assert "[bold]&lt;img src=x&gt;:smile:" in shown._repr_html_()
