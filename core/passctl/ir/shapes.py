"""What a shape rule works with. One rule serves to verify, infer, reify and refine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from passctl.errors import Error, UnknownRank, counted
from passctl.ir.extents import Dim, Element, Extent, Unknown
from passctl.ir.relations import field_types, result_types
from passctl.ir.types import DYNAMIC, TensorType, Type, compatible

if TYPE_CHECKING:
    from passctl.ir.ops import Op
    from passctl.ir.values import Value


class Shaped(NamedTuple):
    """A ranked tensor, by its extents and its element type."""

    dims: Sequence[Extent]
    element: Type

    @property
    def type(self) -> TensorType:
        shape = tuple([extent if isinstance(extent, int) else DYNAMIC for extent in self.dims])
        return TensorType(shape, self.element, None)


Inferred = Shaped | Type | Sequence[Shaped | Type] | None


class Shapes:
    """Answers a shape rule's questions from types and constants.

    An analysis that knows more overrides `extent`, `values` and `unify`.
    """

    is_concrete = False
    """Whether the op is about to run, so that all about its operands is known."""

    def __init__(self, op: Op, *, inferring: bool = False, verifying: bool = False) -> None:
        self.op = op
        self.verifying = verifying or inferring
        """Whether the answer decides validity, which folding an operand must not change."""
        self.inferring = inferring
        """Whether the op is being built and has no result types yet."""
        self.read_values = False

    def extent(self, value: Value, axis: int) -> Extent:
        """Stands for an extent that the type of `value` leaves open."""
        return Dim(value, axis)

    def values(self, value: Value) -> list[Extent]:
        """The elements of an integer tensor that holds extents, such as an output shape."""
        self.read_values = True
        if not value.type.static or value.type.size > MOST_EXTENTS:
            raise UnknownRank(f"the length of {value.type} is not known")
        if (literal := value.literal) is not None:
            return list(literal.values)
        return [Element(value, position) for position in range(value.type.size)]

    def unify(self, a: Extent, b: Extent) -> Extent:
        """The better known of two extents that a valid program has equal."""
        return b if isinstance(b, int) or isinstance(a, Unknown) else a

    def of(self, value: Value) -> Shaped:
        """An operand's extents and element type. On an unranked one, checking stops here."""
        type = value.type
        if type.static:
            return Shaped(type.shape, type.element)
        dims = [self.extent(value, i) if n == DYNAMIC else n for i, n in enumerate(type.shape)]
        return Shaped(dims, type.element)

    def declared(self, position: int = 0) -> Type:
        """The type of a result, for what does not follow from the operands."""
        self.require(not self.inferring, "its result type cannot be inferred; pass type=")
        types = self.op.sig.result_types
        if position >= len(types):
            raise Error(f"needs more than {counted(len(types), 'result')}")
        return types[position]

    def result(self, position: int = 0) -> Shaped:
        """`declared`, as extents and an element type."""
        type = self.declared(position)
        if type.static:
            return Shaped(type.shape, type.element)
        return Shaped([Unknown() if n == DYNAMIC else n for n in type.shape], type.element)

    def require(self, condition: object, message: str) -> None:
        if not condition:
            raise Error(message)

    def same(self, a: Extent, b: Extent, what: str) -> Extent:
        """Requires that two extents can be equal. `what` names them in the error."""
        if a == b:
            return a
        if isinstance(a, int) and isinstance(b, int):
            raise Error(f"{what} must be equal, but are {a} and {b}")
        return self.unify(a, b)

    def same_dims(self, a: Sequence[Extent], b: Sequence[Extent], what: str) -> Sequence[Extent]:
        """Requires that two shapes can be equal, and merges what is known of them."""
        if a == b:
            return a
        if not _can_match(a, b):
            raise Error(f"{what} must be equal, but are {list(a)} and {list(b)}")
        return [self.same(x, y, what) for x, y in zip(a, b, strict=True)]

    def results(self) -> Sequence[Shaped | Type] | None:
        """Runs the op's rule: one entry for each result, or `None` if the rule gives none."""
        found = self.op.shape(self)
        return [found] if isinstance(found, (Shaped, Type)) else found


MOST_EXTENTS = 1024


def _can_match(a: Sequence[Extent], b: Sequence[Extent]) -> bool:
    known = [
        x == y for x, y in zip(a, b, strict=False) if isinstance(x, int) and isinstance(y, int)
    ]
    return len(a) == len(b) and all(known)


def infer_types(s: Shapes) -> tuple[Type, ...]:
    try:
        found = s.results()
        if found is None:
            found = result_types(type(s.op), field_types(s.op, with_results=False))
    except UnknownRank:
        raise
    except Error as error:
        raise Error(f"'{s.op.name}': {error.message}") from None
    if found is None:
        raise Error(f"'{s.op.name}': its result types cannot be inferred; pass type= or types=")
    return tuple([item.type if isinstance(item, Shaped) else item for item in found])


def check_shapes(s: Shapes) -> Sequence[Shaped | Type] | None:
    """Raises unless the op's rule holds and allows the declared result types. Gives its answer."""
    try:
        found = s.results()
    except UnknownRank:
        return None
    if found is None:
        return None
    declared = s.op.sig.result_types
    if len(found) != len(declared):
        raise Error(f"must have {counted(len(found), 'result')}")
    for position, item in enumerate(found):
        if item is (type := declared[position]):
            continue
        if isinstance(item, Shaped):
            if isinstance(type, TensorType) and (*item.dims, item.element) == (
                *type.shape,
                type.element,
            ):
                continue
            s.require(all(n >= 0 for n in item.dims if isinstance(n, int)), "an extent is negative")
            item = item.type
        if not compatible(item, type):
            raise Error(f"the result type is {type}, but should be {item}")
    return found
