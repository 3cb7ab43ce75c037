"""The ops that go through torch-mlir give PyTorch's results, at the edges too."""

import math

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("torch_mlir")
F = torch.nn.functional

X = torch.tensor(
    [[-2.5, -0.5, 0.0, 0.5, 1.5, 1.5], [math.nan, math.inf, -math.inf, 1e-9, -40.0, 3.0]]
)
N = torch.tensor([[-7, -1, 0, 2, 2, 7], [3, 100, -100, 1, 5, 5]])
IMAGE = torch.arange(100.0).sin().view(1, 4, 5, 5)
UNARY = "abs ceil cos erf exp expm1 floor isnan log log1p log2 neg reciprocal relu round rsqrt sigmoid sign sin sqrt tanh"

CASES = {
    "unary": lambda x, n, image: [getattr(torch, name)(x) for name in UNARY.split()],
    "unary of integers": lambda x, n, image: [getattr(torch, name)(n) for name in UNARY.split()],
    "activations": lambda x, n, image: [
        *[f(x) for f in (F.leaky_relu, F.hardtanh, F.silu, F.elu, F.softplus, F.hardswish)],
        F.gelu(x[0]), F.gelu(x[0], approximate="tanh"), x.softmax(0), x.log_softmax(1),
    ],
    "binary": lambda x, n, image: [
        x.maximum(x.flip(0)), x.minimum(n), x.clamp(-1, 1), x.clamp(min=0), n.clamp(max=2.5),
        x**0.5, x**-1, x**n, 2**x, n**2, x != x, x == x, x >= n, x >= x, x <= x, x - x, x * 0, x != 0.5, x.sub(n, alpha=2),
    ],
    "division": lambda x, n, image: [
        n / 2, n // 2, n // -3, n % 3, n % -3, n.fmod(3), n.div(3, rounding_mode="trunc"),
        x[0] % 2, x[0] // 0.4, x[0].fmod(n[1]), 1 / n, n / n[1], (n + 2**60) // 3, n // n[1], 9 // n[1],
    ],
    "remainders of floats": lambda x, n, image: [
        x % 0.1, n // 0.1, x.fmod(math.inf), (n * 1e7) % 3, n.byte() % -2,
    ],
    "truths and bytes": lambda x, n, image: [
        (n > 500).amax(1), (n < 500).amin(1), (n > 0) < 3, (n > 0) == 2, (n > 0) == 0, (n > 0).clamp(min=n > 2),
        n.abs().byte().amax(1), n.byte().any(), F.max_pool2d(n.to(torch.int8)[None], 2),
    ],
    "half floats": lambda x, n, image: [
        x.half() * 7e4, x.half() / 7e4, x.half() * torch.tensor(7e4), (image * 99 + 999).half().mean(),
    ],
    "promotion": lambda x, n, image: [
        n * 0.5, n + x, n < 1.5, n == 2.5, (n > 0) + (n > 2), (n > 0) * x, (n > 0) * 3, n.int() + n,
        x.double() * 0.1, x.half() + x, n.byte() + 200, n.byte() > 100, n.byte().float(), n + 2**40,
        x.bool(), x[0].long(), ~(n > 0), ~n, x.logical_and(n), x.logical_not(), (n > 0) > (n > 2),
        torch.where(n > 0, n, x), torch.cat([n, x]), torch.tensor([1.0, 2.0])[:, None] * x,
    ],
    "reductions": lambda x, n, image: [
        x.amax(1), x.amin(0), x.max(), *x.max(1), *n.min(1), x.argmax(1), x.argmin(1), n.argmax(),
        n.argmax(1, keepdim=True), x.sum(0), (n > 0).sum(), n.byte().sum(), x.mean(1), x.var(1),
        x.any(1), n.all(1), n.all(), n.cumsum(1), (n > 0).cumsum(0), x.cumsum(-1), n.byte().amax(1),
        (-x.abs() - math.inf).amax(0), (-n.abs() - 1).amax(1), (n > 0).amax(1),
    ],
    "movement": lambda x, n, image: [
        x[:, -2:] + 1, x[-1] + 1, x[:, 1:100:2] + 1, x.roll(2, 1), x.repeat(2, 1, 2), x.triu(1),
        torch.cat([torch.tensor([]), x], -1),
        F.pad(x, (2, -1), value=3.0), F.pad(image, (1, 1, 1, 1), "reflect"), x[:, n[0] % 6],
        x.gather(1, n % 6), x.scatter(1, (n % 6)[:, :1], x), torch.arange(5, -3, -3) + n[0, :3],
        x.index_put((n[0, 1:3],), x.flip(0)), image[0].index_put((n[0, 2:5],), image[0, :3], accumulate=True),
        image[:, n[0, 1:4], :, n[0, 2:5]], x.index_select(1, n[1, 3:]), torch.arange(0, 1, 0.3) + 1,
    ],
    "images": lambda x, n, image: [
        F.max_pool2d(x[None], 2), F.max_pool2d(-image.abs(), 3, 2, 1), F.max_pool2d(image, 2, ceil_mode=True), F.avg_pool2d(image, 3, 2, 1),
        F.avg_pool2d(image, 3, 1, 1, count_include_pad=False), F.avg_pool2d(image, 2, divisor_override=3),
        F.adaptive_avg_pool2d(image, 2), F.interpolate(image, scale_factor=1.5, mode="bilinear"),
        F.conv2d(image, image[0, :, None, :2, :3], padding=(1, 0), dilation=(2, 1), groups=4),
        F.conv_transpose2d(image, image[0, :, :2, None, :3], stride=2, padding=(0, 1), output_padding=1, groups=2),
    ],
}  # fmt: skip


@pytest.mark.filterwarnings("ignore:PyTorch runs these ops")
@pytest.mark.parametrize("name", CASES)
def test_ops(name):
    torch.compiler.reset()
    found = torch.compile(CASES[name], backend="passctl", fullgraph=True)(X, N, IMAGE)
    wrong = []
    for position, pair in enumerate(zip(found, CASES[name](X, N, IMAGE), strict=True)):
        try:
            torch.testing.assert_close(*pair, equal_nan=True)
        except AssertionError:
            wrong.append(f"{position}: {pair[0].tolist()} is not {pair[1].tolist()}")
    assert not wrong, "\n".join(wrong)
