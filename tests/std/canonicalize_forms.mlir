// RUN: passctl opt --canonicalize %s | filecheck %s

// CHECK-LABEL: @scalars
// CHECK-NEXT: %[[WIDE:.*]] = arith.extf %arg2 : f16 to f64
// CHECK-NEXT: %[[NOT:.*]] = arith.cmpf uge, %arg1, %arg1
// CHECK-NEXT: return %arg0, %arg1, %arg1, %arg2, %[[WIDE]], %[[NOT]], %arg3, %arg1, %arg3
func.func @scalars(%i: i32, %x: f32, %h: f16, %z: complex<f32>) -> (i32, f32, f32, f16, f64, i1, complex<f32>, f32, complex<f32>) {
  %c6 = arith.constant 6 : i32
  %true = arith.constant true
  %product = arith.muli %i, %c6 overflow<nsw> : i32
  %0 = arith.divsi %product, %c6 : i32
  %minus = arith.negf %x : f32
  %1 = arith.negf %minus : f32
  %bits = arith.bitcast %x : f32 to i32
  %2 = arith.bitcast %bits : i32 to f32
  %single = arith.extf %h : f16 to f32
  %3 = arith.truncf %single : f32 to f16
  %4 = arith.extf %single : f32 to f64
  %less = arith.cmpf olt, %x, %x : f32
  %5 = arith.xori %less, %true : i1
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  %6 = complex.create %re, %im : complex<f32>
  %made = complex.create %re, %x : complex<f32>
  %7 = complex.im %made : complex<f32>
  %mirrored = complex.conj %z : complex<f32>
  %8 = complex.conj %mirrored : complex<f32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : i32, f32, f32, f16, f64, i1, complex<f32>, f32, complex<f32>
}

// CHECK-LABEL: @elements
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 : index
// CHECK-DAG: %[[EMPTY:.*]] = tensor.empty() : tensor<3xf32>
// CHECK: return %[[C1]], %[[EMPTY]], %arg0, %arg0, %arg0, %arg1
func.func @elements(%t: tensor<2xi32>, %n: index) -> (index, tensor<3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %unranked = tensor.cast %t : tensor<2xi32> to tensor<*xi32>
  %0 = tensor.rank %unranked : tensor<*xi32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %1 = tensor.cast %empty : tensor<?xf32> to tensor<3xf32>
  %a = tensor.extract %t[%c0] : tensor<2xi32>
  %b = tensor.extract %t[%c1] : tensor<2xi32>
  %2 = tensor.from_elements %a, %b : tensor<2xi32>
  %3 = tensor.insert %b into %t[%c1] : tensor<2xi32>
  %unsigned = tensor.bitcast %t : tensor<2xi32> to tensor<2xui32>
  %4 = tensor.bitcast %unsigned : tensor<2xui32> to tensor<2xi32>
  %counting = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<9xindex>
  %5 = tensor.extract %counting[%n] : tensor<9xindex>
  return %0, %1, %2, %3, %4, %5 : index, tensor<3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, index
}

// CHECK-LABEL: @reshapes
// CHECK-DAG: %[[FLAT:.*]] = tensor.collapse_shape %arg0 {{\[\[}}0, 1, 2]]
// CHECK-DAG: %[[ANY:.*]] = tensor.reshape %arg0(%arg2)
// CHECK-DAG: %[[DEEP:.*]] = tensor.expand_shape %arg1 {{\[\[}}0, 1, 2]] output_shape [2, 3, 4]
// CHECK-DAG: %[[C2:.*]] = arith.constant 2 : index
// CHECK-DAG: %[[C3:.*]] = arith.constant 3 : index
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 : index
// CHECK: %[[LAST:.*]] = tensor.extract %arg0[%[[C1]], %[[C2]], %[[C3]]]
// CHECK-NEXT: return %[[FLAT]], %[[ANY]], %[[DEEP]], %[[LAST]]
func.func @reshapes(%t: tensor<2x3x4xf32>, %v: tensor<24xf32>, %shape: tensor<2xindex>) -> (tensor<24xf32>, tensor<?x?xf32>, tensor<2x3x4xf32>, f32) {
  %c23 = arith.constant 23 : index
  %matrix = tensor.collapse_shape %t [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %0 = tensor.collapse_shape %matrix [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %1 = tensor.reshape %0(%shape) : (tensor<24xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %rows = tensor.expand_shape %v [[0, 1]] output_shape [6, 4] : tensor<24xf32> into tensor<6x4xf32>
  %2 = tensor.expand_shape %rows [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xf32> into tensor<2x3x4xf32>
  %3 = tensor.extract %0[%c23] : tensor<24xf32>
  return %0, %1, %2, %3 : tensor<24xf32>, tensor<?x?xf32>, tensor<2x3x4xf32>, f32
}

// CHECK-LABEL: @nothing_to_do
// CHECK-NEXT: return %arg0
func.func @nothing_to_do(%t: tensor<2xf32>, %none: tensor<0xf32>) -> tensor<2xf32> {
  %false = arith.constant false
  %0 = scf.while (%a = %t) : (tensor<2xf32>) -> tensor<2xf32> {
    scf.condition(%false) %a : tensor<2xf32>
  } do {
  ^bb0(%a: tensor<2xf32>):
    %next = arith.negf %a : tensor<2xf32>
    scf.yield %next : tensor<2xf32>
  }
  %1 = scf.execute_region -> tensor<2xf32> {
    cf.br ^join
  ^join:
    %joined = tensor.concat dim(0) %none, %0 : (tensor<0xf32>, tensor<2xf32>) -> tensor<2xf32>
    scf.yield %joined : tensor<2xf32>
  }
  return %1 : tensor<2xf32>
}
