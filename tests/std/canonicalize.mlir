// RUN: passctl opt --canonicalize %s | filecheck %s

// CHECK-LABEL: @offsets
// CHECK-NEXT: %[[C:.*]] = arith.constant 5 : i32
// CHECK-NEXT: %[[R:.*]] = arith.subi %[[C]], %arg0 : i32
// CHECK-NEXT: return %[[R]], %arg0
func.func @offsets(%x: i32, %y: i32) -> (i32, i32) {
  %c2 = arith.constant 2 : i32
  %c7 = arith.constant 7 : i32
  %0 = arith.addi %c2, %x overflow<nsw> : i32
  %1 = arith.subi %c7, %0 : i32
  %2 = arith.addi %y, %x : i32
  %3 = arith.subi %2, %y : i32
  return %1, %3 : i32, i32
}

// CHECK-LABEL: @factors
// CHECK-NEXT: %[[C:.*]] = arith.constant 16 : i8
// CHECK-NEXT: arith.muli %arg0, %[[C]] : i8
func.func @factors(%x: i8) -> i8 {
  %c100 = arith.constant 100 : i8
  %0 = arith.muli %x, %c100 : i8
  %1 = arith.muli %c100, %0 overflow<nuw> : i8
  return %1 : i8
}

// Adding 0.0 turns -0.0 into 0.0, and a trip through i32 drops bits.
// CHECK-LABEL: @inexact
// CHECK: %[[SUM:.*]] = arith.addf %arg0
// CHECK: arith.index_cast %arg1 : index to i32
// CHECK: %[[BACK:.*]] = arith.index_cast
// CHECK-NEXT: return %[[SUM]], %arg0, %[[BACK]], %arg1
func.func @inexact(%x: f32, %n: index) -> (f32, f32, index, index) {
  %zero = arith.constant 0.0 : f32
  %0 = arith.addf %x, %zero : f32
  %1 = arith.subf %x, %zero : f32
  %2 = arith.index_cast %n : index to i32
  %3 = arith.index_cast %2 : i32 to index
  %4 = arith.index_cast %n : index to i64
  %5 = arith.index_cast %4 : i64 to index
  return %0, %1, %3, %5 : f32, f32, index, index
}

// CHECK-LABEL: @folds
// CHECK-DAG: complex.constant [-1.000000e+00 : f32, 0.000000e+00 : f32]
// CHECK-DAG: arith.divsi
func.func @folds() -> (complex<f32>, i8) {
  %i = complex.constant [0.0 : f32, 1.0 : f32] : complex<f32>
  %0 = complex.mul %i, %i : complex<f32>
  %zero = arith.constant 0 : i8
  %1 = arith.divsi %zero, %zero : i8
  return %0, %1 : complex<f32>, i8
}

// CHECK-LABEL: @shape_chain
// CHECK-NEXT: %[[C4:.*]] = arith.constant 4 : index
// CHECK-NEXT: return %arg0, %[[C4]]
func @shape_chain(%n: index, %x: f32) -> (index, index) {
  %c0 = constant 0 : index
  %c1 = constant 1 : index
  %t = tensor.splat %x[%n] : tensor<?x4xf32>
  %e = math.exp %t : tensor<?x4xf32>
  %vague = tensor.cast %e : tensor<?x4xf32> to tensor<?x?xf32>
  %rows = dim %vague, %c0 : tensor<?x?xf32>
  %columns = dim %vague, %c1 : tensor<?x?xf32>
  %a = index_cast %rows : index to i64
  %b = index_cast %columns : index to i64
  %shape = tensor_from_elements %a, %b : tensor<2xi64>
  %indices = index_cast %shape : tensor<2xi64> to tensor<2xindex>
  %open = tensor.cast %indices : tensor<2xindex> to tensor<?xindex>
  %0 = tensor.extract %open[%c0] : tensor<?xindex>
  %1 = tensor.extract %open[%c1] : tensor<?xindex>
  return %0, %1 : index, index
}

// CHECK-LABEL: @constant_sizes
// CHECK-NEXT: %[[S:.*]] = tensor.extract_slice %arg0[3] [2] [1] : tensor<8xf32> to tensor<2xf32>
// CHECK-NEXT: %[[P:.*]] = tensor.pad %[[S]] low[2] high[0]
// CHECK: } : tensor<2xf32> to tensor<4xf32>
// CHECK-NEXT: %[[I:.*]] = tensor.insert_slice %[[P]] into %arg0[2] [4] [1]
// CHECK-NEXT: return %[[I]]
func.func @constant_sizes(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %0 = tensor.extract_slice %t[1] [%c4] [1] : tensor<8xf32> to tensor<?xf32>
  %1 = tensor.extract_slice %0[%c2] [%c2] [1] : tensor<?xf32> to tensor<?xf32>
  %2 = tensor.pad %1 low[%c2] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %3 = tensor.insert_slice %2 into %t[%c2] [%c4] [1] : tensor<?xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// What would fail if it ran stays valid IR.
// CHECK-LABEL: @senseless_sizes
// CHECK: tensor.empty(%
// CHECK: tensor.extract_slice %arg0[0] [%
func.func @senseless_sizes(%t: tensor<8xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %minus = arith.constant -1 : index
  %c9 = arith.constant 9 : index
  %0 = tensor.empty(%minus) : tensor<?xf32>
  %1 = tensor.extract_slice %t[0] [%c9] [1] : tensor<8xf32> to tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape %arg1
// CHECK-NEXT: %[[OTHER:.*]] = tensor.expand_shape %[[FLAT]]
// CHECK-NEXT: return %arg0, %[[OTHER]]
func.func @reshapes(%a: tensor<?x4xf32>, %b: tensor<?x?xf32>, %n: index) -> (tensor<?x4xf32>, tensor<?x?xf32>) {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  %2 = tensor.collapse_shape %b [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %3 = tensor.expand_shape %2 [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %1, %3 : tensor<?x4xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @branches
// CHECK-NEXT: %[[S:.*]] = arith.select %arg0, %arg2, %arg1
// CHECK-NEXT: cf.assert %arg0, "kept"
// CHECK-NEXT: return %[[S]], %arg1
func.func @branches(%p: i1, %x: f32, %y: f32) -> (f32, f32) {
  %true = arith.constant true
  %c3 = arith.constant 3 : index
  %not = arith.xori %p, %true : i1
  %0:2 = scf.if %not -> (f32, f32) {
    %unused = math.exp %x : f32
    scf.yield %x, %unused : f32, f32
  } else {
    scf.yield %y, %y : f32, f32
  }
  scf.if %true {
    cf.assert %true, "dropped"
    cf.assert %p, "kept"
  }
  %1 = scf.index_switch %c3 -> f32
  case 3 { scf.yield %x : f32 }
  default { scf.yield %y : f32 }
  return %0#0, %1 : f32, f32
}

// CHECK-LABEL: @loops
// CHECK: %[[SUM:.*]] = scf.for {{.*}} iter_args(%[[S:.*]] = %arg1) -> (f32) {
// CHECK-NEXT: arith.addf %[[S]], %arg1
// CHECK: %[[LAST:.*]] = scf.while (%[[V:.*]] = %arg1) : (f32) -> f32 {
// CHECK-NEXT: arith.cmpf olt, %[[V]], %[[SUM]]
// CHECK: %[[ONCE:.*]] = math.exp %[[LAST]]
// CHECK-NEXT: return %[[ONCE]], %arg1
func.func @loops(%n: index, %x: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:3 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x, %same = %x, %unread = %n) -> (f32, f32, index) {
    %next = arith.addf %sum, %same : f32
    scf.yield %next, %same, %i : f32, f32, index
  }
  %1:2 = scf.while (%v = %x, %limit = %0#0) : (f32, f32) -> (f32, f32) {
    %go = arith.cmpf olt, %v, %limit : f32
    scf.condition(%go) %v, %limit : f32, f32
  } do {
  ^bb0(%w: f32, %kept: f32):
    %next = arith.mulf %w, %w : f32
    scf.yield %next, %kept : f32, f32
  }
  %2 = scf.for %i = %c0 to %c1 step %c1 iter_args(%v = %1#0) -> f32 {
    %next = math.exp %v : f32
    scf.yield %next : f32
  }
  return %2, %0#1 : f32, f32
}

// CHECK-LABEL: @blocks
// CHECK-NEXT: %[[R:.*]] = call @blocks(%arg0)
// CHECK-NEXT: return %[[R]]
func.func @blocks(%x: i32) -> i32 {
  %false = arith.constant false
  %c7 = arith.constant 7 : i32
  cf.cond_br %false, ^spin(%x : i32), ^choose
^spin(%a: i32):
  %b = arith.muli %a, %c7 : i32
  cf.br ^spin(%b : i32)
^choose:
  cf.switch %c7 : i32, [default: ^spin(%x : i32), 7: ^end(%x : i32)]
^end(%r: i32):
  %f = constant @blocks : (i32) -> i32
  %0 = call_indirect %f(%r) : (i32) -> i32
  return %0 : i32
}
