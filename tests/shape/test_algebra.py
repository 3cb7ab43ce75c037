"""The normal form of extents equates only what is equal."""

from hypothesis import given, settings
from hypothesis import strategies as st

from passctl import OPERATORS
from passctl_shape.algebra import Algebra

LEAVES = st.sampled_from(["n", "m", -1, 0, 1, 2, 4])
NAMES = st.sampled_from(["+", "-", "*", "//", "max", "min"])
EXPRESSIONS = st.recursive(LEAVES, lambda inner: st.tuples(NAMES, inner, inner), max_leaves=5)


def fold(expression, leaf, apply):
    if not isinstance(expression, tuple):
        return leaf(expression) if isinstance(expression, str) else expression
    name, left, right = expression
    return apply(name, fold(left, leaf, apply), fold(right, leaf, apply))


def normal(algebra, expression):
    return fold(expression, lambda name: algebra.symbol(name, nonnegative=True), algebra.apply)


def value(expression, n, m):
    try:
        return fold(expression, {"n": n, "m": m}.get, lambda name, a, b: OPERATORS[name](a, b))
    except ZeroDivisionError:
        return None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(EXPRESSIONS, min_size=20, max_size=20))
def test_equal_forms_have_equal_values(expressions):
    algebra = Algebra()
    for n, m in [(0, 0), (1, 3), (7, 2)]:
        seen = {}
        for expression in expressions:
            form, found = normal(algebra, expression), value(expression, n, m)
            if found is not None:
                assert seen.setdefault(form, form if isinstance(form, int) else found) == found
                assert found >= 0 or not algebra.is_nonnegative(form)


def test_identities():
    algebra = Algebra()
    for left, right in [
        (("+", "n", "n"), ("*", 2, "n")),
        (("//", ("+", ("*", "n", 4), 3), 2), ("+", ("*", "n", 2), 1)),
        (("//", ("*", "n", "m"), "m"), "n"),
        (("max", ("+", "n", 1), 0), ("+", 1, "n")),
        (("broadcast", ("broadcast", "n", "m"), "n"), ("broadcast", "m", "n")),
    ]:
        assert normal(algebra, left) == normal(algebra, right)
    assert normal(algebra, ("*", ("//", "n", 2), 2)) != normal(algebra, "n")
