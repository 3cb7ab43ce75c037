"""The pass that guards control flow. It loads `util` and `flow` only for a dynamic model."""

from __future__ import annotations

from passctl import Op, Pass, is_tensor


class GuardControlFlow(Pass, name="flow-guard-control-flow"):
    """Puts a `util.optimization_barrier` on the dynamic tensors that loops and branches pass on.

    Without it, IREE 3.14 may read another tensor in their place. A tensor needs none if its block
    computes no other one of a dynamic shape. Every such barrier gets a `flow.tensor.tie_shape`.
    """

    nestable = True

    def concerns(self, op: Op) -> bool:
        return any([is_tensor(type) and not type.static for type in op.operand_types])

    def run(self, module: Op) -> None:
        from passctl_flow.passes.barriers import guard_control_flow

        guard_control_flow(module)
