"""What a caller may rely on."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import passctl
import passctl_cpu
from native import check, floats
from pages import page, python_of
from passctl_cpu.llvm.cores import usable_cores

AXPY = """func.func @main(%a: tensor<SHAPExf32>, %b: tensor<SHAPExf32>) -> tensor<SHAPExf32> {
  %0 = stablehlo.multiply %a, %a : tensor<SHAPExf32>
  %1 = stablehlo.add %0, %b : tensor<SHAPExf32>
  return %1 : tensor<SHAPExf32>
}"""


def axpy(shape):
    return passctl_cpu.compile(passctl.parse(AXPY.replace("SHAPE", shape)))


def test_the_module_is_left_as_it_was():
    module = passctl.parse(AXPY.replace("SHAPE", "4"))
    before = str(module)
    passctl_cpu.compile(module)
    assert str(module) == before


def test_fused_ops_are_one_vector_loop():
    compiled = axpy("100x100")
    assert (compiled.statistics.dispatches, compiled.statistics.stages) == (1, 1)
    assert compiled.statistics.arena_bytes == 0
    assert "fmul <" in compiled.llvm_ir


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([floats(2, 3)], "takes 2 arguments, not 1"),
        ([floats(2, 3), floats(3, 2)], r"argument 1 of @main is float32\[3, 2\]"),
        ([floats(2, 3, dtype=float), floats(2, 3)], "argument 0 of @main is float64"),
    ],
)
def test_arguments_are_checked(arrays, message):
    with pytest.raises(passctl.Error, match=message):
        axpy("2x3")(*arrays)


def test_any_layout_is_taken():
    compiled, b = axpy("5x7"), floats(5, 7)
    unaligned = np.frombuffer(b"\0" + b.tobytes(), np.float32, offset=1).reshape(5, 7)
    for a in (floats(7, 5).T, floats(10, 7)[::-2], np.broadcast_to(floats(7), (5, 7)), unaligned):
        np.testing.assert_array_equal(compiled(a, b)[0], a * a + b)


def test_results_belong_to_the_caller():
    text = """func.func @main(%a: tensor<4xf32>)
        -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) {
      %c = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %0 = stablehlo.negate %a : tensor<4xf32>
      %1 = stablehlo.reshape %0 : (tensor<4xf32>) -> tensor<2x2xf32>
      %2 = stablehlo.reshape %a : (tensor<4xf32>) -> tensor<2x2xf32>
      return %a, %0, %0, %1, %2, %c
        : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>
    }"""
    compiled, a = check(text, floats(4)), floats(4)
    arrays = [a, *compiled(a), *compiled(a)]
    for number, array in enumerate(arrays):
        assert array.flags.writeable
        assert not any(np.shares_memory(array, other) for other in arrays[:number])


def test_a_large_result_is_used_again_only_once_it_is_dropped():
    compiled, a = axpy("600x600"), floats(600, 600)
    whole, row = compiled(a, a)[0], compiled(a, a)[0][7]
    addresses = {compiled(a, -a)[0].ctypes.data for _ in range(5)}
    assert len(addresses) == 1
    np.testing.assert_array_equal(whole, a * a + a)
    np.testing.assert_array_equal(row, whole[7])
    compiled(a, a)[0].flags.writeable = False
    assert compiled(a, a)[0].flags.writeable


def test_a_dynamic_function_is_compiled_once_for_each_shape():
    compiled = axpy("?x3")
    assert compiled.statistics.kernels == 0
    for rows in (2, 40, 2, 40):
        a, b = floats(rows, 3), floats(rows, 3)
        np.testing.assert_array_equal(compiled(a, b)[0], a * a + b)
    assert (compiled.statistics.kernels, compiled.statistics.evaluated) == (2, 0)
    assert compiled(floats(0, 3), floats(0, 3))[0].shape == (0, 3)
    with pytest.raises(passctl.Error):
        compiled(floats(2, 3), floats(4, 3))


def test_any_function_may_be_the_entry():
    module = passctl.parse(AXPY.replace("SHAPE", "?").replace("@main", 'private @"an other"'))
    a = floats(3)
    np.testing.assert_array_equal(passctl_cpu.compile(module, entry="an other")(a, a)[0], a * a + a)
    with pytest.raises(passctl.Error, match="no function @main"):
        passctl_cpu.compile(module)


def test_threads_call_at_the_same_time():
    text = """func.func @main(%a: tensor<150x150xf32>) -> tensor<150x150xf32> {
      %0 = stablehlo.dot %a, %a : (tensor<150x150xf32>, tensor<150x150xf32>) -> tensor<150x150xf32>
      %1 = stablehlo.tanh %0 : tensor<150x150xf32>
      %2 = stablehlo.dot %1, %a : (tensor<150x150xf32>, tensor<150x150xf32>) -> tensor<150x150xf32>
      return %2 : tensor<150x150xf32>
    }"""
    inputs = [floats(150, 150) / 10 for _ in range(8)]
    compiled = check(text, inputs[0])
    assert compiled.statistics.arena_bytes == 150 * 150 * 4 + 48, "tanh runs in place"
    expected = [compiled(a)[0] for a in inputs]
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(compiled, inputs * 20), expected * 20, strict=True):
            np.testing.assert_array_equal(found[0], wanted)


def test_what_has_no_native_form_is_evaluated_and_counted():
    text = """func.func @main(%a: tensor<8xf32>, %n: tensor<1xi32>) -> (tensor<?xf32>, tensor<8xf32>) {
      %0 = stablehlo.dynamic_iota %n, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
      %1 = stablehlo.negate %a : tensor<8xf32>
      return %0, %1 : tensor<?xf32>, tensor<8xf32>
    }"""
    statistics = check(text, floats(8), np.array([3], np.int32), evaluated=1).statistics
    assert statistics.reasons == ("the shape of tensor<?xf32> is not known before it runs",)


def test_a_failing_check_is_an_error_at_its_line():
    text = """func.func @main(%a: tensor<2xi32>) {
      %0 = stablehlo.add %a, %a : tensor<2xi32>
      check.expect_eq_const %0, dense<[2, 4]> : tensor<2xi32>
      return
    }"""
    compiled = check(text, np.array([1, 2], np.int32), evaluated=1)
    with pytest.raises(passctl.Error, match=r":3:\d+: 'check.expect_eq_const'"):
        compiled(np.array([1, 3], np.int32))


def test_a_tensor_beyond_memory_is_refused():
    with pytest.raises(passctl.Error, match=r":\d+:\d+: .* over the limit"):
        axpy("1000000x10000000")


def test_a_returned_splat_beyond_memory_is_refused():
    type = "tensor<1000000x1000000xf32>"
    text = f"""func.func @main() -> {type} {{
      %0 = stablehlo.constant dense<1.0> : {type}
      return %0 : {type}
    }}"""
    with pytest.raises(passctl.Error, match=r":\d+:\d+: .* over the limit"):
        passctl_cpu.compile(passctl.parse(text))()


def test_start_up_does_not_load_llvm():
    script = (
        "import sys, passctl, passctl_cpu; passctl.parse(''); sys.exit('llvmlite' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manual():
    exec(python_of(page("native.md") + page("rules.md", "Native rules")), {"__name__": "manual"})


def test_a_nested_module_keeps_its_kernels_to_itself():
    outer = AXPY.replace("SHAPE", "4")
    check(f"module @other {{ {outer.replace('add', 'subtract')} }} {outer}", floats(4), floats(4))


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("3:memory:/a\n2:cpu,cpuacct:/hidden", {"cpu,cpuacct/cpu.cfs_quota_us": "50000"}, 1),
        ("2:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_control_groups_limit_the_threads(groups, files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    files = {"cpu,cpuacct/cpu.cfs_period_us": "100000", "../../../proc/self/cgroup": groups} | files
    for name, text in files.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert usable_cores(tmp_path) == cores


def command(*arguments, **environment):
    line = [sys.executable, "-m", "passctl", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)


def test_remarks_name_what_the_evaluator_runs(tmp_path):
    path = tmp_path / "checked.mlir"
    check_line = "check.expect_eq %1, %1 : tensor<4xf32>\n  return"
    path.write_text(AXPY.replace("SHAPE", "4").replace("return", check_line))
    done = command("eval", path, "--native", "--remarks")
    assert "checked.mlir:4:3: remark: 'check.expect_eq' runs in the evaluator" in done.stderr
    assert "result 0: float32[4]" in done.stdout


def test_linalg_runs_without_the_plugin_for_hlo(tmp_path):
    module, path = passctl.parse(AXPY.replace("SHAPE", "4")), tmp_path / "lowered.mlir"
    passctl.Pipeline.parse("to-linalg").run(module)
    path.write_text(str(module))
    done = command("eval", path, "--native", "--remarks", PASSCTL_DISABLE="mhlo,jax")
    assert (done.returncode, "remark" in done.stderr) == (0, False), done.stderr


def test_an_unsupported_system_is_named():
    script = "import sys, passctl_cpu; sys.byteorder = 'big'; passctl_cpu.compile"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs a 64-bit, little-endian POSIX system" in done.stderr


def test_vectors_are_left_to_the_evaluator():
    text = """func.func @main(%x: vector<4xf32>) -> vector<4xf32> {
      %0 = arith.addf %x, %x : vector<4xf32>
      return %0 : vector<4xf32>
    }"""
    check(text, floats(4), evaluated=1)


def test_a_tensor_from_no_elements():
    check(
        """func.func @main(%x: f32) -> tensor<0xf32> {
      %0 = tensor.from_elements : tensor<0xf32>
      return %0 : tensor<0xf32>
    }""",
        np.float32(1),
    )


def test_each_reason_is_given_once_for_all_shapes():
    one = passctl_cpu.Statistics(evaluated=1, reasons=("why",))
    assert one + one == passctl_cpu.Statistics(evaluated=2, reasons=("why",))
