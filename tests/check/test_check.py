import tomllib
from pathlib import Path

import numpy as np
import pytest

import passctl
from passctl import Check, Mismatch, Pipeline, generate_inputs
from passctl.testing import run_command
from passctl_check.reproducer import _toml

T = "tensor<4x4xf32>"
IMPORTS = """from passctl import Builder, canonical
from passctl_mhlo.ops.elementwise import *
from passctl_mhlo.ops.movement import *
from passctl_mhlo.ops.reduction import *
"""
WRONG_RULES = {
    "subtraction_commutes": """
@canonical
def subtraction_commutes(op: Subtract, b: Builder):
    return Subtract(op.rhs, op.lhs) if isinstance(op.rhs, Cosine) else None
""",
    "squares_are_symmetric": """
@canonical
def squares_are_symmetric(op: Transpose, b: Builder):
    match op:
        case Transpose(Logistic(Sine()) as x):
            return x
""",
    "sums_ignore_their_axis": """
@canonical
def sums_ignore_their_axis(op: Reduce, b: Builder):
    return Reduce(op.inputs, op.inits, op.body.clone(), (0,)) if op.dimensions == (1,) else None
""",
}
LAYER = [
    f"stablehlo.negate {{0}} : {T}",
    f"stablehlo.negate {{0}} : {T}",
    f"stablehlo.convert {{0}} : {T}",
    f"stablehlo.tanh {{0}} : {T}",
    f"stablehlo.multiply {{0}}, %w : {T}",
    f"stablehlo.add {{0}}, {{1}} : {T}",
]
SPECIAL = [
    f"stablehlo.cosine {{0}} : {T}",
    f"stablehlo.subtract %w, {{0}} : {T}",
    f"stablehlo.sine {{0}} : {T}",
    f"stablehlo.logistic {{0}} : {T}",
    f"stablehlo.transpose {{0}}, dims = [1, 0] : ({T}) -> {T}",
    f"stablehlo.subtract {{0}}, %w : {T}",
    f"stablehlo.reduce({{0}} init: %zero) applies stablehlo.add across dimensions = [1] : ({T}, tensor<f32>) -> tensor<4xf32>",
    f"stablehlo.broadcast_in_dim {{0}}, dims = [0] : (tensor<4xf32>) -> {T}",
    f"stablehlo.add {{0}}, {{1}} : {T}",
]


def model():
    """Over 1,000 ops, with hundreds of sound rewrites around the three that can go wrong."""
    lines, count = ["%zero = stablehlo.constant dense<0.0> : tensor<f32>"], 0
    for block in [LAYER] * 160 + [SPECIAL] + [LAYER] * 10:
        start = count
        for form in block:
            count += 1
            lines.append(
                f'%v{count} = {form.format(f"%v{count - 1}", f"%v{start}")} loc("model.py":{count}:1)'
            )
    return "\n".join(
        [f"func.func @main(%v0: {T}, %w: {T}) -> {T} {{", *lines, f"return %v{count} : {T}", "}"]
    )


@pytest.mark.parametrize(
    ("rule", "op", "line"),
    list(zip(WRONG_RULES, ["subtract", "transpose", "reduce"], [962, 965, 967], strict=True)),
)
def test_a_wrong_rule_is_named_with_a_small_reproducer(write, rule, op, line):
    write("wrong.py", IMPORTS + WRONG_RULES[rule])
    pipeline = Pipeline.load(
        write("p.toml", 'plugins = ["wrong.py"]\ncheck.reproducer = "found"\npasses = ["optimize"]')
    )
    module = passctl.load(write("model.mlir", model()))
    assert len(module.walk()) > 1000
    with pytest.raises(Mismatch) as caught:
        pipeline.run(module)
    report = str(caught.value)
    assert f"model.mlir:{line + 2}:1: the pass 'canonicalize' changed" in report
    assert (
        f"rule '{rule}' of the plugin 'wrong.py' did it, on 'stablehlo.{op}', from model.py:{line}:1"
        in report
    )
    assert "given the model's values %arg0 = " in report and ", and is now " in report

    assert len(passctl.load(caught.value.reproducer.with_name("module.mlir")).walk()) < 20
    again = run_command(["passctl", "run", caught.value.reproducer, "--reproducer", "again"])
    assert again.status == 1
    assert rule in again.stderr


def test_sound_passes_go_through_and_say_so(write):
    done = run_command(
        [
            "passctl",
            "run",
            write("p.toml", 'passes = ["optimize"]'),
            write("m.mlir", model()),
            "--check",
        ]
    )
    assert done.status == 0
    assert "every pass kept the results" in done.stderr


class Nudge(passctl.Pass, name="nudge"):
    def run(self, module):
        op = module.walk()[0]
        op.value = passctl.dense(op.value.splat * 1.001, op.type)


def scaling(element):
    type = f"tensor<8x{element}>"
    return passctl.parse(
        f"func.func @f(%x: {type}) -> {type} {{\n%0 = stablehlo.constant dense<3.0> : {type}\n%1 = stablehlo.multiply %x, %0 : {type}\nreturn %1 : {type} }}"
    )


def test_the_tolerance_follows_the_type_and_can_be_set(tmp_path):
    nudge = Pipeline([Nudge()])
    nudge.run(scaling("f16"), check=True)
    nudge.run(scaling("f32"), check=Check(tolerance=0.01))
    with pytest.raises(Mismatch, match="the pass 'nudge' changed the results of @f") as caught:
        nudge.run(scaling("f32"), check=Check(reproducer=tmp_path))
    assert caught.value.rule is None


def test_given_inputs_are_used():
    given = Check([np.zeros(8, np.float32)], tolerance=0.01)
    summary = Pipeline([Nudge()]).run(scaling("f32"), check=given).observers["check"].summary
    assert "the final results of @f did not move" in summary
    with pytest.raises(passctl.Error, match=r"nothing was checked.*argument 0"):
        Pipeline([Nudge()]).run(scaling("f32"), check=Check([np.zeros(7, np.float32)]))


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ("stablehlo.constant dense<0x7FC00000> : tensor<f32>", "every result of @main is NaN"),
    ],
)
def test_it_fails_if_nothing_was_checked(op, cause):
    done = run_command(
        ["passctl", "opt", "--cse", "--check"],
        f"func.func @main() -> tensor<f32> {{\n%0 = {op}\nreturn %0 : tensor<f32> }}",
    )
    assert (done.status, done.stdout) == (1, "")
    assert "nothing was checked" in done.stderr
    assert cause in done.stderr


def test_generated_inputs_suit_a_function_that_needs_positive_ones():
    module = passctl.parse(
        f"func.func @main(%x: {T}) -> {T} {{\n%0 = stablehlo.sqrt %x : {T}\nreturn %0 : {T} }}"
    )
    (roots,) = generate_inputs(
        [passctl.parse_type(T)], 0, lambda x: passctl.evaluate(module, *x), list
    )
    assert np.isfinite(roots).all()


class DropFirst(passctl.Pass, name="drop-first"):
    def run(self, module):
        op = next(op for op in module.walk() if op.operands)
        op.replace_with(op.operands[0])


@pytest.mark.parametrize(
    ("element", "op"),
    [
        ("i32", "abs %a"),
        ("f32", "abs %a"),
        ("f32", "minimum %a, %six"),
        ("f32", "multiply %a, %near_one"),
    ],
)
def test_faults_outside_the_usual_values_are_found(tmp_path, element, op):
    type = f"tensor<64x64x{element}>"
    module = passctl.parse(f"""func.func @main(%a: {type}, %v: {T}) -> ({type}, {T}, tensor<4x4xbf16>) {{
      %six = stablehlo.constant dense<6.0> : tensor<64x64xf32>
      %near_one = stablehlo.constant dense<1.01> : tensor<64x64xf32>
      %0 = stablehlo.{op} : {type}
      %1 = stablehlo.sqrt %v : {T}
      %2 = stablehlo.convert %v : ({T}) -> tensor<4x4xbf16>
      return %0, %1, %2 : {type}, {T}, tensor<4x4xbf16>
    }}""")
    with pytest.raises(Mismatch, match="result 0"):
        Pipeline([DropFirst()]).run(module, check=Check(reproducer=tmp_path))


def test_a_huge_splat_is_checked_without_being_expanded():
    type = "tensor<1000000x1000000xf32>"
    module = passctl.parse(
        f"func.func @main() -> {type} {{\n%0 = stablehlo.constant dense<1.0> : {type}\n%1 = stablehlo.negate %0 : {type}\nreturn %1 : {type} }}"
    )
    Pipeline.parse("optimize").run(module, check=True)
    assert module.walk()[0].literal.splat == -1


@pytest.mark.parametrize(
    "passes",
    [
        "expand-hlo-tuples",
        "expand-hlo-tuples,stablehlo-refine-arguments{types=tensor<5xf32>,tensor<i32>},stablehlo-refine-shapes",
    ],
)
def test_it_follows_a_changed_signature(passes):
    pair = "tuple<tensor<?xf32>, tuple<tensor<i32>>>"
    module = passctl.parse(f"func.func @main(%x: {pair}) -> {pair} {{ return %x : {pair} }}")
    Pipeline.parse(passes).run(module, check=True)
    assert "tuple" not in str(module).splitlines()[1]


def test_the_example_runs():
    done = run_command(["passctl", "run", Path(__file__).parents[2] / "examples/pipeline.toml"])
    assert (done.status, done.stdout.count("flow.dispatch.region")) == (0, 2)


def test_a_rule_that_makes_a_loop_endless_is_named(write):
    write(
        "wrong.py",
        IMPORTS + "@canonical\ndef step_back(op: Add, b: Builder): return Subtract(op.lhs, op.rhs)",
    )
    loop = """func.func @main() { return }
    func.func @count() -> tensor<i32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %five = stablehlo.constant dense<5> : tensor<i32>
      %0 = stablehlo.while(%i = %zero) : tensor<i32>
      cond {
        %go = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %next = stablehlo.add %i, %five : tensor<i32>
        stablehlo.return %next : tensor<i32>
      }
      return %0 : tensor<i32>
    }"""
    done = run_command(
        [
            "passctl",
            "opt",
            "--load-plugin",
            "wrong.py",
            "--canonicalize",
            "--check",
            "--reproducer",
            ".",
        ],
        loop,
    )
    for part in ("@count", "step_back", "was 5, and is now -5"):
        assert part in done.stderr


def test_a_reproducer_keeps_every_kind_of_setting():
    settings = {"bounds": [1e-7, float("-inf")], "a b": {"on": True, "n": 3, "name": 'grö"ße'}}
    assert tomllib.loads(f"x = {_toml(settings)}")["x"] == settings
