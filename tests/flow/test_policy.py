"""Which ops share a kernel, and the reasons given for those that do not."""

import pytest

import passctl
from passctl import PURE, Dialect, Op, Value, hookimpl, operand
from passctl_flow import Role, dispatch_graph, fusion

IDENTIFY = "flow-identify-dispatch-regions"
TYPES = {"!m": "4x8", "!t": "8x4", "!w": "8x8", "!r": "4", "!c": "8", "!flat": "32", "!s": ""}
ZERO = "%zero = stablehlo.constant dense<0.0> : !s"
SUM = "applies stablehlo.add across dimensions"


def program(body, arguments="%x: !m, %y: !m, %w: !w, %c: !c"):
    aliases = [f"{name} = tensor<{dims}{'x' * bool(dims)}f32>" for name, dims in TYPES.items()]
    results = body.rpartition(":")[2].strip()
    head = f"func.func @main({arguments}) -> ({results}) {{"
    return passctl.parse("\n".join([*aliases, head, ZERO, body, "}"]))


def fused(body, options="", **signature):
    module = program(body, **signature)
    passctl.Pipeline.parse(f"{IDENTIFY}{{{options}}}").run(module)
    return module


def kernels(module):
    """The ops of each kernel, without constants."""
    names = [[name.partition(".")[2] for name in k.ops] for k in dispatch_graph(module).kernels]
    return [" ".join(name for name in ops if name != "constant") for ops in names]


def reasons(module):
    return " | ".join(boundary.reason for boundary in dispatch_graph(module).boundaries)


LAYER = """
    %wt = stablehlo.transpose %w, dims = [1, 0] : (!w) -> !w
    %0 = stablehlo.dot %x, %wt : (!m, !w) -> !m
    %1 = stablehlo.tanh %0 : !m
    %2 = stablehlo.dot %1, %wt : (!m, !w) -> !m
    return %2 : !m"""


def normalization(axis, kept):
    return f"""
    %e = stablehlo.exponential %x : !m
    %sum = stablehlo.reduce(%e init: %zero) {SUM} = [{axis}] : (!m, !s) -> {kept}
    %b = stablehlo.broadcast_in_dim %sum, dims = [{1 - axis}] : ({kept}) -> !m
    %0 = stablehlo.divide %e, %b : !m
    return %0 : !m"""


def test_an_anchor_takes_views_before_it_and_consumers_after_it():
    module = fused(LAYER)
    assert kernels(module) == ["transpose dot tanh", "transpose dot"]
    assert "reads its operands from memory" in reasons(module)


def test_consumer_fusion_can_be_turned_off():
    module = fused(LAYER, "consumer-fusion=false")
    assert kernels(module) == ["transpose dot", "tanh", "transpose dot"]


def test_a_view_that_needs_a_copy_is_stored_by_its_producer():
    module = fused("""
    %0 = stablehlo.sine %x : !m
    %1 = stablehlo.transpose %0, dims = [1, 0] : (!m) -> !t
    %2 = stablehlo.reshape %1 : (!t) -> !m
    %3 = stablehlo.dot %2, %w : (!m, !w) -> !m
    return %3, %0 : !m, !m""")
    assert kernels(module) == ["sine transpose", "reshape dot"]


def test_a_row_reduction_fuses_with_both_sides():
    module = fused(normalization(1, "!r"))
    assert kernels(module) == ["exponential reduce broadcast_in_dim divide"]


def test_a_column_reduction_ends_its_kernel():
    module = fused(normalization(0, "!c"))
    assert kernels(module) == ["exponential reduce", "broadcast_in_dim divide"]
    assert "reduction must finish" in reasons(module)


def test_rows_get_the_first_pick_of_a_producer():
    module = fused(f"""
    %0 = stablehlo.sine %x : !m
    %columns = stablehlo.reduce(%0 init: %zero) {SUM} = [0] : (!m, !s) -> !c
    %rows = stablehlo.reduce(%0 init: %zero) {SUM} = [1] : (!m, !s) -> !r
    return %columns, %rows : !c, !r""")
    first = dispatch_graph(module).kernels[0].op
    assert [str(type) for type in first.types] == ["tensor<4x8xf32>", "tensor<4xf32>"]


@pytest.mark.parametrize(
    ("producer", "expected"),
    [
        ("negate", ["negate broadcast_in_dim add", "negate broadcast_in_dim sine"]),
        ("tanh", ["tanh", "broadcast_in_dim add", "broadcast_in_dim sine"]),
    ],
)
def test_only_cheap_producers_are_cloned(producer, expected):
    module = fused(f"""
    %0 = stablehlo.{producer} %c : !c
    %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (!c) -> !m
    %2 = stablehlo.add %1, %x : !m
    %3 = stablehlo.broadcast_in_dim %0, dims = [1] : (!c) -> !w
    %4 = stablehlo.sine %3 : !w
    return %2, %4 : !m, !w""")
    assert kernels(module) == expected


def test_a_small_costly_value_joins_its_only_consumer():
    module = fused("""
    %0 = stablehlo.rsqrt %c : !c
    %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (!c) -> !m
    %2 = stablehlo.multiply %1, %x : !m
    return %2 : !m""")
    assert kernels(module) == ["rsqrt broadcast_in_dim multiply"]


def test_costly_work_is_not_repeated_at_two_indices():
    module = fused("""
    %0 = stablehlo.tanh %w : !w
    %1 = stablehlo.transpose %0, dims = [1, 0] : (!w) -> !w
    %2 = stablehlo.add %0, %1 : !w
    return %2 : !w""")
    assert kernels(module) == ["tanh", "transpose add"]
    assert "costly" in reasons(module)


SLICED = """
    %0 = stablehlo.sine %x : !m
    %1 = stablehlo.reshape %0 : (!m) -> !flat
    %2 = stablehlo.slice %1 [0:8] : (!flat) -> !c
    %3 = stablehlo.cosine %2 : !c
    return %3 : !c"""


def test_a_leaf_only_op_is_apart_from_its_producer_behind_a_view():
    module = fused(SLICED)
    assert kernels(module) == ["sine", "slice cosine"]
    assert "leaf-only" in reasons(module)


def test_options_override_a_role_under_either_spelling():
    assert kernels(fused(SLICED, "roles=mhlo.slice=index")) == ["sine reshape slice cosine"]
    assert kernels(fused(SLICED, "roles=stablehlo.sine=not-dispatchable")) == ["slice cosine"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("stablehlo.slise=index", "stablehlo.slice"), ("stablehlo.slice=leaf", "leaf-only")],
)
def test_a_misspelt_override_is_refused(option, message):
    with pytest.raises(passctl.Error, match=message):
        fused(SLICED, f"roles={option}")


def test_siblings_merge_and_strangers_do_not():
    module = fused("""
    %0 = stablehlo.sine %x : !m
    %1 = stablehlo.tanh %y : !m
    %2 = stablehlo.cosine %x : !m
    return %0, %1, %2 : !m, !m, !m""")
    assert kernels(module) == ["sine cosine", "tanh"]


@pytest.mark.parametrize(
    "fence",
    [
        "%held = stablehlo.optimization_barrier %y : !m",
        "%held = util.optimization_barrier %y : !m",
        "stablehlo.custom_call @log(%y) {has_side_effect = true} : (!m) -> ()",
    ],
)
def test_no_region_crosses_a_barrier_or_an_effect(fence):
    module = fused(f"""
    %0 = stablehlo.negate %x : !m
    {fence}
    %1 = stablehlo.cosine %0 : !m
    return %1 : !m""")
    assert kernels(module) == ["negate", "cosine"]
    assert "barrier" in reasons(module)


def test_a_use_inside_a_branch_is_a_dependency():
    body = """
    %0 = stablehlo.sine %x : !m
    %1 = "stablehlo.if"(%p) ({
      %2 = stablehlo.tanh %0 : !m
      %3 = stablehlo.cosine %2 : !m
      stablehlo.return %3 : !m
    }, {
      stablehlo.return %x : !m
    }) : (tensor<i1>) -> !m
    %4 = stablehlo.add %0, %1 : !m
    return %4 : !m"""
    module = fused(body, arguments="%x: !m, %p: tensor<i1>")
    assert kernels(module) == ["sine", "tanh cosine", "add"]
    assert "cycle" in reasons(module)


def test_a_view_reaches_the_block_that_uses_it():
    module = fused("""
    %0 = stablehlo.sine %x : !m
    %1 = stablehlo.transpose %0, dims = [1, 0] : (!m) -> !t
    %2 = stablehlo.reshape %1 : (!t) -> !flat
    cf.br ^next
    ^next:
    return %2 : !flat""")
    assert kernels(module) == ["sine transpose"]


def test_dynamic_extents_come_from_the_inputs():
    body = f"""
    %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %1 = stablehlo.reduce(%0 init: %zero) {SUM} = [1] : (tensor<?x8xf32>, !s) -> tensor<?xf32>
    return %1 : tensor<?xf32>"""
    module = fused(body, arguments="%x: tensor<?x8xf32>")
    (kernel,) = dispatch_graph(module).kernels
    (extent,) = kernel.op.result_dims
    assert [op.name for op in (extent, *extent.operands)] == ["arith.addi", *["tensor.dim"] * 2]


def test_max_ops_bounds_a_region():
    chain = "\n".join(f"%{i + 1} = stablehlo.sine %{i} : !m" for i in range(5))
    module = fused(f"{chain}\nreturn %5 : !m", "max-ops=2", arguments="%0: !m")
    assert kernels(module) == ["sine sine", "sine sine", "sine"]


def test_statistics_and_remarks():
    class WantsRemarks(passctl.Observer):
        def before(self, run, module):
            run.trace.remarks = []

    (run,) = passctl.Pipeline.parse(IDENTIFY).run(program(SLICED), [WantsRemarks()])
    assert run.trace.statistics == {
        "dispatches": 2,
        "distinct executables": 2,
        "bytes read": (32 + 8) * 4,
        "bytes written": (32 + 8) * 4,
    }
    (remark,) = run.trace.remarks
    assert ":14:5: remark: 'stablehlo.cosine' is not fused with 'stablehlo.sine' at" in str(remark)
    assert ":11:5: 'stablehlo.slice' is leaf-only" in remark.message


def test_the_graph_is_the_same_after_outlining():
    module = fused(LAYER)
    before = kernels(module), reasons(module)
    passctl.Pipeline.parse("flow-outline-dispatch-regions").run(module)
    text = str(module)
    assert (kernels(module), reasons(module)) == before
    assert str(module) == text


toy = Dialect("toy")


class Gelu(Op, dialect=toy, name="gelu", traits=[PURE]):
    """A third party's op."""

    x: Value = operand()


fusion.on(Gelu)(lambda op: Role.ELEMENTWISE)


@pytest.mark.parametrize(
    ("rules", "expected"), [({"fusion": {"toy": __name__}}, ["dot gelu"]), ({}, ["dot"])]
)
def test_a_third_party_op_fuses_once_it_has_a_role(rules, expected):
    class Plugin:
        @hookimpl
        def passctl_dialects(self):
            return {"toy": f"{__name__}:toy"}

        @hookimpl
        def passctl_rules(self):
            return rules

    body = """
    %0 = stablehlo.dot %x, %w : (!m, !w) -> !m
    %1 = "toy.gelu"(%0) : (!m) -> !m
    return %1 : !m"""
    with passctl.using_plugins(toy=Plugin()):
        assert kernels(fused(body)) == expected


def test_a_misspelt_excluded_type_is_an_error():
    pipeline = passctl.Pipeline.parse("flow-identify-dispatch-regions{exclude-types=float64}")
    with pytest.raises(passctl.Error, match="float64"):
        pipeline.run(passctl.parse("module {}"))
