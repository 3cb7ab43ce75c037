"""Compares native code with the evaluator."""

import ctypes
import mmap

import numpy as np

import passctl
import passctl_cpu

_RANDOM = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return _RANDOM.standard_normal(shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int32):
    return _RANDOM.integers(low, high, shape).astype(dtype)


def fenced(array, at_end):
    """A copy that starts or ends at a page which cannot be touched, and is itself read-only."""
    page, array = mmap.PAGESIZE, np.asarray(array)
    room = array.nbytes + -array.nbytes % page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    start = page + (room - array.nbytes) * at_end
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    for offset, length, access in ((0, room + 2 * page, 0), (page, room, mmap.PROT_READ)):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(length), access) == 0
    return copy


def check(text, *arrays, tolerance=1e-5, evaluated=0):
    """Native code gives what the evaluator does, and stays inside its arguments."""
    module = passctl.parse(text)
    compiled, expected = passctl_cpu.compile(module), passctl.evaluate(module, *arrays)
    for at_end in (False, True):
        results = compiled(*[fenced(array, at_end) for array in arrays])
        for found, wanted in zip(results, expected, strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            if wanted.dtype.kind in "biu":
                np.testing.assert_array_equal(found, wanted)
            else:
                found, wanted = found.astype(complex), wanted.astype(complex)
                scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * scale)
    assert compiled.statistics.evaluated == evaluated, compiled.statistics.reasons
    return compiled
