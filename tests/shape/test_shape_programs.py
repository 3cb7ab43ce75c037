"""Random shape programs keep their results, and their failures, through every pass."""

import random
import re

import numpy as np
import pytest

import passctl
import peers

TENSOR, SHAPE, SIZE, WITNESS = "tensor<?xindex>", "!shape.shape", "!shape.size", "!shape.witness"
RANKED = ["", "?x", "4x", "?x4x", "1x?x", "?x?x", "3x4x", "1x1x", "2x?x4x"]
CONSTANTS = [[], [1], [4], [1, 1], [3, 1], [3, 4]]
TO_STD = "convert-shape-constraints,convert-shape-to-std"


class Program:
    """`boxed` adds the dialect's own types and the ops that need them."""

    def __init__(self, seed, shapes=RANKED, boxed=False):
        self.random = random.Random(seed)
        self.lines = []
        self.values = {type: [] for type in (TENSOR, SHAPE, SIZE, WITNESS, "index", "i1")}
        self.arguments = [f"tensor<{self.random.choice(shapes)}f32>" for _ in range(3)]
        for i, type in enumerate(self.arguments):
            self.add(f"shape.shape_of %arg{i} : {type} -> {TENSOR}", TENSOR)
        extents = self.random.choice(CONSTANTS)
        self.lines.append(f"%k = shape.const_shape {extents} : tensor<{len(extents)}xindex>")
        self.add(f"tensor.cast %k : tensor<{len(extents)}xindex> to {TENSOR}", TENSOR)
        self.add("shape.const_witness true", WITNESS)
        self.add(f"arith.constant {self.random.randrange(2)} : index", "index")
        kinds = [self.combine, self.test, self.constrain, self.gather, self.measure]
        if boxed:
            self.add(f"shape.const_shape {self.random.choice(CONSTANTS)} : {SHAPE}", SHAPE)
            self.add("shape.const_size 2", SIZE)
            kinds += [self.convert, self.rearrange, self.compute, self.assume, self.reduce]
        for _ in range(self.random.randint(4, 10)):
            self.random.choice(kinds)()

    def add(self, text, type):
        self.values[type].append(f"%v{len(self.lines)}")
        self.lines.append(f"{self.values[type][-1]} = {text}")

    def pick(self, *types, count=1):
        """Operands and their types, as text."""
        pool = [(name, type) for type in types for name in self.values[type]]
        return [", ".join(part) for part in zip(*self.random.choices(pool, k=count), strict=True)]

    def shapes(self):
        return self.pick(TENSOR, SHAPE, count=self.random.randint(2, 3))

    def combine(self):
        names, types = self.shapes()
        result = SHAPE if SHAPE in types else TENSOR
        self.add(f"shape.broadcast {names} : {types} -> {result}", result)

    def test(self):
        name = self.random.choice(["shape_eq", "is_broadcastable"])
        self.add("shape.{} {} : {}".format(name, *self.shapes()), "i1")

    def constrain(self):
        name = self.random.choice(["cstr_eq", "cstr_broadcastable", "cstr_broadcastable"])
        self.add("shape.{} {} : {}".format(name, *self.shapes()), WITNESS)

    def gather(self):
        names, _ = self.pick(WITNESS, count=self.random.randint(1, 3))
        self.add(f"shape.assuming_all {names}", WITNESS)

    def measure(self):
        name, (shape, type) = self.random.choice(["rank", "num_elements"]), self.pick(TENSOR, SHAPE)
        result = SIZE if type == SHAPE else "index"
        self.add(f"shape.{name} {shape} : {type} -> {result}", result)

    def convert(self):
        text, source, result = self.random.choice([
            ("from_extent_tensor {} : {}", TENSOR, SHAPE),
            ("to_extent_tensor {} : {} -> " + TENSOR, SHAPE, TENSOR),
            ("index_to_size {}", "index", SIZE),
            ("size_to_index {} : {}", SIZE, "index"),
            ("from_extents {} : {}", SIZE, SHAPE),
        ])  # fmt: skip
        self.add("shape." + text.format(*self.pick(source)), result)

    def rearrange(self):
        shape, type = self.pick(TENSOR, SHAPE)
        here, axis = len(self.lines), self.random.randint(-1, 1)
        self.lines.append(f"%axis{here} = arith.constant {axis} : index")
        operands = f"({shape}, %axis{here}) : ({type}, index)"
        self.lines.append(f'%part{here}:2 = "shape.split_at"{operands} -> ({SHAPE}, {SHAPE})')
        self.add(f"shape.concat %part{here}#1, %part{here}#0 : {SHAPE}, {SHAPE} -> {SHAPE}", SHAPE)
        extent = f"{self.values[SHAPE][-1]}, {self.values['index'][0]} : {SHAPE}, index"
        if self.random.random() < 0.3:
            self.add(f"shape.get_extent {extent} -> {SIZE}", SIZE)

    def compute(self):
        name = self.random.choice(["add", "mul", "div", "max", "min", "meet"])
        self.add("shape.{} {} : {} -> {}".format(name, *self.pick(SIZE, count=2), SIZE), SIZE)

    def assume(self):
        (witness, _), (names, types) = self.pick(WITNESS), self.pick(TENSOR, count=2)
        body = f"%in = shape.broadcast {names} : {types} -> {TENSOR}\nshape.assuming_yield %in : {TENSOR}"
        self.add(f"shape.assuming {witness} -> ({TENSOR}) {{\n{body}\n}}", TENSOR)

    def reduce(self):
        (shape, _), (start, _) = self.pick(SHAPE), self.pick(SIZE)
        body = (
            f"^bb0(%i: index, %n: {SIZE}, %sum: {SIZE}):\n"
            f"%term = shape.mul %i, %n : index, {SIZE} -> {SIZE}\n"
            f"%next = shape.add %sum, %term : {SIZE}, {SIZE} -> {SIZE}\nshape.yield %next : {SIZE}"
        )
        self.add(f"shape.reduce({shape}, {start}) : {SHAPE} -> {SIZE} {{\n{body}\n}}", SIZE)

    def __str__(self):
        last = {type: names[-1] for type, names in self.values.items() if names}
        names, types = ", ".join(last.values()), ", ".join(last)
        arguments = ", ".join(f"%arg{i}: {type}" for i, type in enumerate(self.arguments))
        body = "\n".join(self.lines)
        return (
            f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}\n"
        )

    def inputs(self):
        def extents(type):
            stated = type[len("tensor<") :].split("x")[:-1]
            stated = ["?"] * self.random.randrange(3) if stated == ["*"] else stated
            return [self.random.choice([1, 4, 4, 3, 0]) if n == "?" else int(n) for n in stated]

        return [np.zeros(extents(type), np.float32) for type in self.arguments]


def outcome(module, inputs):
    try:
        return [np.asarray(result).tolist() for result in passctl.evaluate(module, *inputs)]
    except passctl.Error as error:
        return str(error)


def transformed(program, passes):
    module = passctl.parse(str(program))
    passctl.Pipeline.parse(passes).run(module)
    return module


def work(text):
    names = re.findall(r'"(\w+\.\w+)"\(', text)
    return sum(not re.search(r"module|func|yield|const", name) for name in names)


@pytest.mark.parametrize(
    ("passes", "shapes"),
    [
        ("canonicalize,cse", [*RANKED, "*x"]),
        (f"shape-to-shape-lowering,{TO_STD}", [*RANKED, "*x", "*x"]),
        (f"canonicalize,{TO_STD},canonicalize", [*RANKED, "*x"]),
        ("shape-legalize-to-stablehlo", RANKED),
    ],
)
def test_passes_keep_results_and_failed_constraints(passes, shapes):
    seen = {"passed": 0, "failed": 0}
    for seed in range(120):
        program = Program(seed, shapes, boxed=True)
        before, after = passctl.parse(str(program)), transformed(program, passes)
        for _ in range(3):
            inputs = program.inputs()
            expected, found = outcome(before, inputs), outcome(after, inputs)
            if isinstance(expected, list):
                seen["passed"] += 1
                assert found == expected, program
            elif "shape.cstr_" in expected or "shape.meet" in expected:
                seen["failed"] += 1
                assert isinstance(found, str), program
    assert min(seen.values()) > 30


def test_lowering_leaves_only_the_casts_of_results():
    for seed in range(60):
        text = str(transformed(Program(seed, [*RANKED, "*x"], boxed=True), TO_STD))
        left = set(re.findall(r"= shape\.(\w+)", text))
        assert left <= {"const_witness", "from_extent_tensor", "index_to_size"}, text


def test_mlir_opt_reads_what_is_printed():
    programs = [Program(seed, [*RANKED, "*x"], boxed=True) for seed in range(30)]
    texts = [
        str(transformed(p, passes)) for p in programs for passes in ("cse", "optimize", TO_STD)
    ]
    assert peers.mlir_opt("// -----\n".join(texts), "--split-input-file").count("@main") == 90


def test_leaves_no_more_ops_than_mlir_opt():
    programs = [Program(seed) for seed in range(200)]
    flags = ["--split-input-file", "--canonicalize", "--cse", "--mlir-print-op-generic"]
    # mlir-opt may fold a broadcast to a constant that its own verifier refuses.
    flags += ["--verify-each=0"]
    theirs = peers.mlir_opt("// -----\n".join(map(str, programs)), *flags).split("// -----")
    compared = 0
    for program, text in zip(programs, theirs, strict=True):
        if not re.search(r'"shape.const_shape".*-> tensor<\?', text):
            compared += 1
            assert work(transformed(program, "canonicalize,cse").text(generic=True)) <= work(text)
    assert compared > 100
