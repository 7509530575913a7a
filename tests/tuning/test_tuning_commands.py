import contextlib
import json

import pytest
from typer.testing import CliRunner

from kernelfarm.cli import bench, compare, run
from kernelfarm.cli.app import app

PROGRAM = """
int main(int argc, char** argv) {
  for (volatile int i = 0; i < STEPS; ++i) {}
  return STEPS == 0 || argc != 2;
}
"""


@pytest.fixture
def command(farm, monkeypatch, tmp_path):
    for module in (bench, compare, run):
        monkeypatch.setattr(module, "open_farm", lambda _: contextlib.nullcontext(farm))
    monkeypatch.chdir(tmp_path)

    def invoke(line):
        monkeypatch.setattr("sys.argv", ["kernelfarm", *line.split()])
        return CliRunner().invoke(app, line, catch_exceptions=False)

    return invoke


def test_compare_runs_each_value_and_show_opens_what_it_saved(command, tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM)
    done = command(
        "compare p.c -D STEPS=9000,10,0 -d qemu --json --save c.kf --report c.html -- -x"
    )
    document = json.loads(done.stdout)
    verdicts = {name: variant["verdict"] for name, variant in document["variants"].items()}
    assert verdicts == {"STEPS=9000": "same", "STEPS=10": "faster", "STEPS=0": "failed"}
    assert (done.exit_code, document["best"]) == (1, "STEPS=10")
    assert json.loads(command("show c.kf --json --report again.html").stdout) == document
    assert (tmp_path / "again.html").read_text() == (tmp_path / "c.html").read_text()


def test_run_writes_a_report_even_of_a_failure(command, tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM)
    assert command("run p.c -D STEPS=0 -d qemu --report r.html").exit_code == 1
    assert "p.c" in (tmp_path / "r.html").read_text()


def test_variants_are_named_by_what_sets_them_apart():
    choices = compare._choices(["T=Pair<int,2>, f(a,b)", "N=1<<4", "N=2", 'S="a,b"', "ON"])
    assert choices == {
        "T": ["Pair<int,2>", "f(a,b)"],
        "N": ["1<<4", "2"],
        "S": ['"a,b"'],
        "ON": ["1"],
    }
    variants = compare._variants(["a.c", "b.c"], {"N": ["1", "2"], "ON": ["1"]})
    assert list(variants) == ["a.c N=1", "a.c N=2", "b.c N=1", "b.c N=2"]
    assert variants["b.c N=1"] == ("b.c", {"N": "1", "ON": "1"})
    with pytest.raises(ValueError, match="one variant"):
        compare._variants(["a.c"], {})


def test_bench_runs_a_ladder_on_every_device_that_can(command, tmp_path):
    done = command("bench sum --shape 4099 --all --json --report sum.html")
    devices = json.loads(done.stdout)["devices"]
    assert done.exit_code == 0
    assert "ascend950" not in devices
    assert list(devices["qemu"]["variants"]) == ["scalar", "intrinsics", "asm", "unrolled"]
    assert devices["qemu"]["best"] == "unrolled"
    assert (tmp_path / "sum-qemu.html").is_file()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench sun", "choose from sum"),
        ("bench gemm --shape 4x4", "MxNxK"),
        ("bench sum --shape 99999999999", "past the limit"),
        ("bench sum --shape 9 -d ascend950", "those that could: .*qemu"),
    ],
)
def test_bench_refuses_by_name(command, line, message):
    with pytest.raises(ValueError, match=message):
        command(line)


@pytest.mark.parametrize("option", ["--report", "--save"])
def test_a_path_that_cannot_be_written_is_refused_before_the_run(command, tmp_path, option):
    (tmp_path / "file").touch()
    done = command(f"bench sum --shape 8 -d qemu {option} file/new/out")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "cannot write in" in done.stderr
