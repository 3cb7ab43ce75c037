"""Forms of linalg, tensor and scf that HLO is not lowered to."""

import numpy as np

import passctl
import passctl_cpu
from native import check, fenced, floats, integers

COPY = '{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}'


def test_a_product_adds_to_its_output():
    text = """func.func @main(%a: tensor<19x30xf32>, %b: tensor<30x21xf32>, %c: tensor<19x21xf32>) -> tensor<19x21xf32> {
      %0 = linalg.generic {
          indexing_maps = [affine_map<(k, i, j) -> (i, k)>, affine_map<(k, i, j) -> (k, j)>, affine_map<(k, i, j) -> (i, j)>],
          iterator_types = ["reduction", "parallel", "parallel"]}
          ins(%a, %b : tensor<19x30xf32>, tensor<30x21xf32>) outs(%c : tensor<19x21xf32>) {
      ^bb0(%x: f32, %y: f32, %sum: f32):
        %product = arith.mulf %x, %y : f32
        %new = arith.addf %product, %sum : f32
        linalg.yield %new : f32
      } -> tensor<19x21xf32>
      return %0 : tensor<19x21xf32>
    }"""
    check(text, floats(19, 30), floats(30, 21), floats(19, 21))


def test_pad_concat_generate_and_insert():
    text = f"""func.func @main(%a: tensor<20xf32>, %s: f32, %at: index) -> tensor<50xf32> {{
      %padded = tensor.pad %a low[3] high[2] {{
      ^bb0(%i: index):
        tensor.yield %s : f32
      }} : tensor<20xf32> to tensor<25xf32>
      %made = tensor.generate {{
      ^bb0(%i: index):
        %early = arith.cmpi ult, %i, %at : index
        %x = scf.if %early -> f32 {{
          %read = tensor.extract %a[%i] : tensor<20xf32>
          scf.yield %read : f32
        }} else {{
          scf.yield %s : f32
        }}
        tensor.yield %x : f32
      }} : tensor<25xf32>
      %joined = tensor.concat dim(0) %padded, %made : (tensor<25xf32>, tensor<25xf32>) -> tensor<50xf32>
      %changed = tensor.insert %s into %joined[%at] : tensor<50xf32>
      %0 = linalg.generic {COPY} ins(%changed : tensor<50xf32>) outs(%joined : tensor<50xf32>) {{
      ^bb0(%x: f32, %y: f32):
        %sum = arith.addf %x, %y : f32
        linalg.yield %sum : f32
      }} -> tensor<50xf32>
      return %0 : tensor<50xf32>
    }}"""
    check(text, floats(20), np.float32(7), np.int64(11))


def test_each_element_runs_a_loop_of_its_own():
    text = f"""func.func @main(%a: tensor<20xi32>) -> tensor<20xi32> {{
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %0 = linalg.generic {COPY} ins(%a : tensor<20xi32>) outs(%a : tensor<20xi32>) {{
      ^bb0(%n: i32, %old: i32):
        %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> i32 : i32 {{
          %new = arith.addi %sum, %i : i32
          scf.yield %new : i32
        }}
        linalg.yield %total : i32
      }} -> tensor<20xi32>
      return %0 : tensor<20xi32>
    }}"""
    n = integers(0, 30, 20)
    np.testing.assert_array_equal(passctl_cpu.compile(passctl.parse(text))(n)[0], n * (n - 1) // 2)


def test_no_index_leaves_its_buffer():
    """These ops are undefined out of bounds, but must still touch no other memory."""
    text = f"""func.func @main(%table: tensor<10xf32>, %at: tensor<6xindex>) -> tensor<10xf32> {{
      %empty = tensor.empty() : tensor<6xf32>
      %read = linalg.generic {COPY} ins(%at : tensor<6xindex>) outs(%empty : tensor<6xf32>) {{
      ^bb0(%i: index, %old: f32):
        %x = tensor.extract %table[%i] : tensor<10xf32>
        linalg.yield %x : f32
      }} -> tensor<6xf32>
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c6 = arith.constant 6 : index
      %0 = scf.for %n = %c0 to %c6 step %c1 iter_args(%t = %table) -> tensor<10xf32> {{
        %i = tensor.extract %at[%n] : tensor<6xindex>
        %x = tensor.extract %read[%n] : tensor<6xf32>
        %negated = arith.negf %x : f32
        %new = tensor.insert %negated into %t[%i] : tensor<10xf32>
        scf.yield %new : tensor<10xf32>
      }}
      return %0 : tensor<10xf32>
    }}"""
    compiled, table = passctl_cpu.compile(passctl.parse(text)), floats(10)
    for at_end in (False, True):
        (found,) = compiled(
            fenced(table, at_end), np.array([-(2**62), -1, 4, 10, 2**40, 2**63 - 1])
        )
        np.testing.assert_array_equal(found, np.where(np.arange(10) == 4, -table, table))
