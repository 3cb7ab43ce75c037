"""No file is lost, cut short or misread."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import passctl
from passctl.evaluation.memory import cgroup_limits
from passctl.testing import run_command

NARROW = {
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "i4": ml_dtypes.int4,
}
PASSCTL = [sys.executable, "-m", "passctl"]


def cli(*words):
    return run_command(["passctl", *words])


def identity(element="f32"):
    type = f"tensor<3x{element}>"
    return f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}\n"


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
@pytest.mark.parametrize("element", NARROW)
def test_arrays_keep_their_types(write, element, suffix):
    array, path = np.array([1, 2, 3], NARROW[element]), f"x{suffix}"
    if (element, suffix) == ("i4", ".safetensors"):
        with pytest.raises(passctl.Error, match="cannot hold"):
            passctl.save_arrays(path, {"x": array})
        return
    passctl.save_arrays(path, {"x": array})
    for other in [*NARROW, "f16", "i16", "i8"]:
        done = cli("eval", write("m.mlir", identity(other)), "--input", path, "-o", "y.npy")
        assert done.status == (other != element)
    assert np.load("y.npy").view(array.dtype).tolist() == [1, 2, 3]


@pytest.mark.parametrize("element", NARROW)
def test_what_numpy_saves_is_never_taken_for_another_type(write, element):
    np.savez("x.npz", np.array([1, 2, 3], NARROW[element]))
    done = cli("eval", write("m.mlir", identity(element)), "--input", "x.npz")
    if element in ("bf16", "f8E5M2"):
        assert "[1 2 3]" in done.stdout
    else:  # The same bytes are other numbers in another of these types.
        assert done.status == 1 and "has lost its type" in done.stderr
        assert "has lost the type" in cli("eval", "m.mlir", "--expect", "x.npz").stderr
    assert cli("opt", "m.mlir", "--cse", "--check", "--input", "x.npz").status == 0
    for other in ("f16", "i16", "i8", "ui8", "i1"):
        assert cli("eval", write("m.mlir", identity(other)), "--input", "x.npz").status == 1


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_views_and_scalars_are_saved_by_value(write, suffix):
    grid = np.arange(6, dtype="f4").reshape(2, 3)
    arrays = {"file": grid.T, "splat": np.broadcast_to(grid[0, 1], (2, 2)), "one": np.True_}
    passctl.save_arrays(f"x{suffix}", arrays)
    np.testing.assert_equal(passctl.load_arrays(f"x{suffix}"), arrays)


@pytest.mark.parametrize(
    ("keys", "taken"),
    [
        ("output_weight bias", [0, 1]),
        ("in10 out0 in2", [2, 0]),
        ("weight arr_0", [1, 0]),
        ("out1 out0", [1, 0]),
        ("in1 x", [1, 0]),
        ("y in2 in0 z", [2, 0, 1, 3]),
    ],
)
def test_no_argument_is_dropped(write, keys, taken):
    np.savez("x.npz", **{key: i for i, key in enumerate(keys.split())})
    assert passctl.read_arrays(["x.npz"]) == taken


def test_numbered_arguments_keep_their_places_whatever_the_order_of_the_files(write):
    np.savez("weights.npz", in1=1, in2=2)
    np.savez("x.npz", 0)
    for files in (["x.npz", "weights.npz"], ["weights.npz", "x.npz"]):
        assert passctl.read_arrays(files) == [0, 1, 2]
    assert passctl.read_arrays(["x.npz", "x.npz"]) == [0, 0]
    with pytest.raises(passctl.Error, match="both hold argument 1"):
        passctl.read_arrays(["weights.npz", "weights.npz"])


@pytest.mark.parametrize(
    ("file", "keys", "message"),
    [
        ("x.npz", "in0 arr_0", "are the same argument"),
        ("x.safetensors", "layers.2.w layers.10.w", "'layers.10.w' or 'layers.2.w' comes first"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused(write, file, keys, message):
    passctl.save_arrays(file, dict.fromkeys(keys.split(), 1))
    with pytest.raises(passctl.Error, match=message):
        passctl.read_arrays([file])


@pytest.mark.parametrize("change", [(b"(4,)", b"(4,("), (b"<f8", b"<,8"), (b"'descr", b"b'escr")])
def test_a_damaged_header_is_refused(write, change):
    np.save(path := Path("x.npy"), np.ones(4))
    path.write_bytes(path.read_bytes().replace(*change))
    with pytest.raises(passctl.Error, match="is not a"):
        passctl.load_arrays(path)


@pytest.mark.parametrize(("field", "value"), [(8, 1), (10, 9)], ids=["encrypted", "deflate64"])
def test_an_archive_that_python_cannot_open_is_refused(write, field, value):
    np.savez(path := Path("x.npz"), np.ones(4))
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + field] = value
    path.write_bytes(data)
    with pytest.raises(passctl.Error, match="is not a"):
        passctl.load_arrays(path)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
def test_a_file_that_is_cut_short_is_refused(write, suffix):
    passctl.save_arrays(path := Path(f"x{suffix}"), {"x": np.ones(50)})
    whole = path.read_bytes()
    for length in (0, 7, 100, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(passctl.Error, match="is not a"):
            passctl.load_arrays(path)


@pytest.mark.parametrize("victim", ["x.npz", "p.toml", "inner.toml", "plugin.py", "link.py"])
@pytest.mark.parametrize(
    "command",
    [
        "run p.toml m.mlir -o",
        "run p.toml m.mlir --report",
        "opt m.mlir --p.toml --check --input x.npz -o",
    ],
)
def test_no_output_overwrites_an_input(write, command, victim):
    write("m.mlir", identity())
    write("p.toml", 'check.inputs = "x.npz"\npasses = ["inner.toml"]')
    write("inner.toml", 'plugins = ["plugin.py"]\npasses = []')
    Path("link.py").symlink_to(write("plugin.py", "# Nothing."))
    np.savez("x.npz", np.ones(3, "f4"))
    before = Path(victim).read_bytes()
    assert "would overwrite the input" in cli(*command.split(), victim).stderr
    assert Path(victim).read_bytes() == before


def test_results_and_outputs_overwrite_nothing(write):
    write("m.mlir", identity())
    np.savez("x.npz", np.ones(3, "f4"))
    assert "would overwrite" in cli("eval", "m.mlir", "--input", "x.npz", "-o", "./x.npz").stderr
    assert "the other output" in cli("opt", "m.mlir", "-o", "o", "--report", "o").stderr
    assert cli("opt", "m.mlir", "-o", os.devnull, "--report", os.devnull).status == 0


def test_resources_survive(write):
    section = """{-# external_resources: { tool: { note: "a \\"b\\"", on: true } },
      dialect_resources: { other: { blob: "0x0100000007" } } #-}"""
    path = write("m.mlir", identity() + section)
    resources = passctl.load(path).clone().resources
    assert list(resources.values()) == ['"a \\"b\\""', "true", '"0x0100000007"']
    assert cli("opt", path, "--to-linalg", "--check", "-o", path).status == 0
    assert passctl.load(path).resources == resources


@pytest.mark.parametrize("command", ["opt m.mlir", "eval m.mlir", "list plugins", "--help"])
def test_a_short_write_fails(write, command):
    resource = pytest.importorskip("resource")
    write("m.mlir", identity())
    with open("out", "w") as out:
        done = subprocess.run(
            [sys.executable, "-B", "-u", "-m", "passctl", *command.split()],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        )
    assert done.returncode == 1
    assert done.stderr.endswith("error: cannot write the output: File too large\n")


def batch(write, statement):
    write(
        "p.py",
        f"import os, time, passctl\nclass P(passctl.Pass, name='p'):\n def run(self, module): {statement}",
    )
    for name in "abcd":
        write(f"{name}.mlir", f"module @{name} {{}}")
    write("p.toml", 'plugins = ["p.py"]\ninput = "*.mlir"\noutput = "out"\npasses = ["p"]')
    return ["run", "p.toml", "--jobs", "2"]


def test_a_dead_worker_fails_only_its_input(write):
    done = cli(*batch(write, "module.sym_name == 'a' and os._exit(9)"))
    assert (done.status, sorted(os.listdir("out"))) == (1, ["b.mlir", "c.mlir", "d.mlir"])
    assert "a.mlir: its worker process died" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(write, number):
    words = batch(write, "print(flush=True); time.sleep(60)")
    running = subprocess.Popen([*PASSCTL, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert running.stdout.read(2) == b"\n\n"
    running.send_signal(number)
    _, errors = running.communicate(timeout=50)  # The workers hold the pipes open.
    assert (errors, Path("out").exists()) == (b"", False)


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "700"}, [700]),
        ("0::/", {"memory.max": "500"}, [500]),
        ("5:cpu:/x\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": "300"}, [300]),
        ("", {}, []),
    ],
)
def test_cgroup_limits(write, tmp_path, groups, files, limits):
    write("proc/self/cgroup", groups)
    for name, text in files.items():
        write(f"sys/fs/cgroup/{name}", f"{text}\n")
    assert list(cgroup_limits(tmp_path)) == limits
