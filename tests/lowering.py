"""What the tests of the lowering to linalg share."""

import passctl

LOWER = "mhlo-to-linalg-on-tensors"


def lowered(text, passes=LOWER):
    module = passctl.parse(text)
    passctl.Pipeline.parse(passes).run(module)
    assert "stablehlo." not in str(module)
    return passctl.parse(str(module))


def sample(rng, shape, element):
    dtype = passctl.dtype_of(passctl.parse_type(element))
    if "f" not in element:
        return rng.integers(0 if element[0] == "u" else -4, 7, shape).astype(dtype)
    numbers = rng.standard_normal(shape)
    return (numbers + 1j * rng.standard_normal(shape) if "<" in element else numbers).astype(dtype)
