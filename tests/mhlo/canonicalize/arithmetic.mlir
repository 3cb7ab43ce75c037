// RUN: passctl opt --canonicalize %s | filecheck %s
// Identities, conversions and predicates, each beside the case in which it must not apply.

// -0.0 + 0.0 is 0.0, and NaN * 0.0 is NaN.
// CHECK-LABEL: @signed_zero(
// CHECK-NEXT: %0 = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
// CHECK-NEXT: %1 = stablehlo.add %arg0, %0
// CHECK-NEXT: %2 = stablehlo.multiply %arg0, %0
// CHECK-NEXT: return %1, %2
func.func @signed_zero(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
  %minus = stablehlo.constant dense<-0.0> : tensor<4xf32>
  %0 = stablehlo.add %minus, %x : tensor<4xf32>
  %1 = stablehlo.subtract %0, %zero : tensor<4xf32>
  %2 = stablehlo.add %1, %zero : tensor<4xf32>
  %3 = stablehlo.multiply %x, %zero : tensor<4xf32>
  return %2, %3 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @never_minus_zero(
// CHECK-NEXT: %0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [0]
// CHECK-NEXT: return %1
func.func @never_minus_zero(%x: tensor<4xf32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %1 = stablehlo.add %0, %zero : tensor<f32>
  return %1 : tensor<f32>
}

// A complex product with 1 makes NaN of an infinite part.
// CHECK-LABEL: @complex_one(
// CHECK-NEXT: %0 = stablehlo.constant dense<(1.000000e+00,0.000000e+00)> : tensor<4xcomplex<f32>>
// CHECK-NEXT: %1 = stablehlo.multiply %arg0, %0
// CHECK-NEXT: return %1
func.func @complex_one(%x: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  %one = stablehlo.constant dense<(1.0, 0.0)> : tensor<4xcomplex<f32>>
  %0 = stablehlo.multiply %x, %one : tensor<4xcomplex<f32>>
  return %0 : tensor<4xcomplex<f32>>
}

// CHECK-LABEL: @masks(
// CHECK-NEXT: %0 = stablehlo.constant dense<1> : tensor<4xui8>
// CHECK-NEXT: %1 = stablehlo.constant dense<255> : tensor<4xui8>
// CHECK-NEXT: %2 = stablehlo.and %arg0, %0
// CHECK-NEXT: %3 = stablehlo.constant dense<0> : tensor<4xui8>
// CHECK-NEXT: return %2, %1, %3
func.func @masks(%x: tensor<4xui8>) -> (tensor<4xui8>, tensor<4xui8>, tensor<4xui8>) {
  %one = stablehlo.constant dense<1> : tensor<4xui8>
  %all = stablehlo.constant dense<255> : tensor<4xui8>
  %0 = stablehlo.and %all, %x : tensor<4xui8>
  %1 = stablehlo.and %0, %one : tensor<4xui8>
  %2 = stablehlo.maximum %x, %all : tensor<4xui8>
  %3 = stablehlo.remainder %x, %one : tensor<4xui8>
  return %1, %2, %3 : tensor<4xui8>, tensor<4xui8>, tensor<4xui8>
}

// CHECK-LABEL: @same_operands(
// CHECK-NEXT: %0 = stablehlo.constant dense<0> : tensor<4xi32>
// CHECK-NEXT: %1 = stablehlo.subtract %arg1, %arg1
// CHECK-NEXT: return %0, %1
func.func @same_operands(%i: tensor<4xi32>, %x: tensor<4xf32>) -> (tensor<4xi32>, tensor<4xf32>) {
  %0 = stablehlo.subtract %i, %i : tensor<4xi32>
  %1 = stablehlo.maximum %x, %x : tensor<4xf32>
  %2 = stablehlo.subtract %1, %x : tensor<4xf32>
  return %0, %2 : tensor<4xi32>, tensor<4xf32>
}

// CHECK-LABEL: @integer_sums(
// CHECK-NEXT: %0 = stablehlo.constant dense<4> : tensor<4xi32>
// CHECK-NEXT: %1 = stablehlo.add %arg0, %0
// CHECK-NEXT: return %1
func.func @integer_sums(%i: tensor<4xi32>, %j: tensor<4xi32>) -> tensor<4xi32> {
  %two = stablehlo.constant dense<2> : tensor<4xi32>
  %0 = stablehlo.add %i, %j : tensor<4xi32>
  %1 = stablehlo.subtract %0, %j : tensor<4xi32>
  %2 = stablehlo.add %two, %1 : tensor<4xi32>
  %3 = stablehlo.add %2, %two : tensor<4xi32>
  return %3 : tensor<4xi32>
}

// CHECK-LABEL: @signs(
// CHECK-NEXT: %0 = stablehlo.subtract %arg1, %arg0
// CHECK-NEXT: %1 = stablehlo.abs %arg0
// CHECK-NEXT: %2 = stablehlo.floor %1
// CHECK-NEXT: return %arg0, %0, %2
func.func @signs(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0 = stablehlo.negate %x : tensor<4xf32>
  %1 = stablehlo.negate %0 : tensor<4xf32>
  %2 = stablehlo.add %0, %y : tensor<4xf32>
  %3 = stablehlo.abs %0 : tensor<4xf32>
  %4 = stablehlo.floor %3 : tensor<4xf32>
  %5 = stablehlo.ceil %4 : tensor<4xf32>
  return %1, %2, %5 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @complex_parts(
// CHECK-NEXT: return %arg0, %arg1
func.func @complex_parts(%z: tensor<4xcomplex<f32>>, %x: tensor<4xf32>) -> (tensor<4xcomplex<f32>>, tensor<4xf32>) {
  %0 = stablehlo.real %z : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  %1 = stablehlo.imag %z : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  %2 = stablehlo.complex %0, %1 : tensor<4xcomplex<f32>>
  %3 = stablehlo.complex %0, %x : tensor<4xcomplex<f32>>
  %4 = stablehlo.imag %3 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  return %2, %4 : tensor<4xcomplex<f32>>, tensor<4xf32>
}

// CHECK-LABEL: @round_trips(
// CHECK-NEXT: %0 = stablehlo.convert %arg0
// CHECK-NEXT: %1 = stablehlo.convert %0
// CHECK-NEXT: return %1
func.func @round_trips(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.convert %x : (tensor<4xf32>) -> tensor<4xf64>
  %1 = stablehlo.convert %0 : (tensor<4xf64>) -> tensor<4xf32>
  %2 = stablehlo.bitcast_convert %1 : (tensor<4xf32>) -> tensor<4xi32>
  %3 = stablehlo.bitcast_convert %2 : (tensor<4xi32>) -> tensor<4xf32>
  %4 = stablehlo.reduce_precision %3, format = e8m23 : tensor<4xf32>
  %5 = stablehlo.convert %4 : tensor<4xf32>
  %6 = stablehlo.convert %5 : (tensor<4xf32>) -> tensor<4xf16>
  %7 = stablehlo.convert %6 : (tensor<4xf16>) -> tensor<4xf32>
  return %7 : tensor<4xf32>
}

// Through a float, -1 saturates to 0; directly, it would wrap to 255.
// CHECK-LABEL: @saturation(
// CHECK-NEXT: %0 = stablehlo.convert %arg0
// CHECK-NEXT: %1 = stablehlo.convert %0
// CHECK-NEXT: return %1
func.func @saturation(%i: tensor<4xi8>) -> tensor<4xui8> {
  %0 = stablehlo.convert %i : (tensor<4xi8>) -> tensor<4xf32>
  %1 = stablehlo.convert %0 : (tensor<4xf32>) -> tensor<4xui8>
  return %1 : tensor<4xui8>
}

// CHECK-LABEL: @self_comparison(
// CHECK-NEXT: %0 = stablehlo.constant dense<true> : tensor<4xi1>
// CHECK-NEXT: %1 = stablehlo.compare GE, %arg1, %arg1
// CHECK-NEXT: return %0, %1
func.func @self_comparison(%i: tensor<4xi32>, %x: tensor<4xf32>) -> (tensor<4xi1>, tensor<4xi1>) {
  %0 = stablehlo.compare GE, %i, %i : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %1 = stablehlo.compare GE, %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  return %0, %1 : tensor<4xi1>, tensor<4xi1>
}

// CHECK-LABEL: @mask_as_numbers(
// CHECK-NEXT: return %arg0
func.func @mask_as_numbers(%p: tensor<4xi1>) -> tensor<4xi1> {
  %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
  %yes = stablehlo.constant dense<true> : tensor<4xi1>
  %no = stablehlo.constant dense<false> : tensor<4xi1>
  %0 = stablehlo.convert %p : (tensor<4xi1>) -> tensor<4xf32>
  %1 = stablehlo.compare LT, %zero, %0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %2 = stablehlo.select %1, %yes, %no : tensor<4xi1>, tensor<4xi1>
  return %2 : tensor<4xi1>
}

// CHECK-LABEL: @wrapped_index(
// CHECK-NEXT: %0 = stablehlo.iota dim = 0
// CHECK-NEXT: return %0
func.func @wrapped_index(%other: tensor<4xi32>) -> tensor<4xi32> {
  %zero = stablehlo.constant dense<0> : tensor<4xi32>
  %0 = stablehlo.iota dim = 0 : tensor<4xi32>
  %1 = stablehlo.compare LT, %0, %zero : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %2 = stablehlo.select %1, %other, %0 : tensor<4xi1>, tensor<4xi32>
  return %2 : tensor<4xi32>
}

// CHECK-LABEL: @negated_comparisons(
// CHECK-NEXT: %0 = stablehlo.compare GE, %arg0, %arg1
// CHECK-NEXT: %1 = stablehlo.compare LT, %arg2, %arg3
// CHECK-NEXT: %2 = stablehlo.not %1
// CHECK-NEXT: return %0, %2
func.func @negated_comparisons(%i: tensor<4xi32>, %j: tensor<4xi32>, %x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xi1>, tensor<4xi1>) {
  %0 = stablehlo.compare LT, %i, %j : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %1 = stablehlo.not %0 : tensor<4xi1>
  %2 = stablehlo.compare LT, %x, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %3 = stablehlo.not %2 : tensor<4xi1>
  return %1, %3 : tensor<4xi1>, tensor<4xi1>
}

// CHECK-LABEL: @selects(
// CHECK-NEXT: %0 = stablehlo.select %arg0, %arg2, %arg3
// CHECK-NEXT: return %0
func.func @selects(%p: tensor<4xi1>, %x: tensor<4xf32>, %y: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.not %p : tensor<4xi1>
  %1 = stablehlo.select %0, %x, %y : tensor<4xi1>, tensor<4xf32>
  %2 = stablehlo.select %p, %1, %z : tensor<4xi1>, tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @extrema(
// CHECK-NEXT: %0 = stablehlo.maximum %arg1, %arg0
// CHECK-NEXT: %1 = stablehlo.compare LT, %arg2, %arg3
// CHECK-NEXT: %2 = stablehlo.select %1, %arg3, %arg2
// CHECK-NEXT: return %0, %2
func.func @extrema(%i: tensor<4xi8>, %j: tensor<4xi8>, %x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>) {
  %low = stablehlo.constant dense<-128> : tensor<i8>
  %high = stablehlo.constant dense<127> : tensor<i8>
  %0 = stablehlo.compare LT, %i, %j : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi1>
  %1 = stablehlo.select %0, %j, %i : tensor<4xi1>, tensor<4xi8>
  %2 = stablehlo.clamp %low, %1, %high : (tensor<i8>, tensor<4xi8>, tensor<i8>) -> tensor<4xi8>
  %3 = stablehlo.compare LT, %x, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %4 = stablehlo.select %3, %y, %x : tensor<4xi1>, tensor<4xf32>
  return %2, %4 : tensor<4xi8>, tensor<4xf32>
}

// The sharding moves to an op that nothing else uses, and never to an argument.
// CHECK-LABEL: @annotations(
// CHECK-NEXT: %0 = stablehlo.constant dense<0> : tensor<4xi32>
// CHECK-NEXT: %1 = stablehlo.or %arg0, %0 {mhlo.sharding = "{replicated}"}
// CHECK-NEXT: %2 = stablehlo.negate %1 {mhlo.frontend_attributes = {a = "1", b = "2"}}
// CHECK-NEXT: %3 = stablehlo.add %2, %0 {mhlo.frontend_attributes = {b = "3"}}
// CHECK-NEXT: return %3
func.func @annotations(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = stablehlo.constant dense<0> : tensor<4xi32>
  %0 = stablehlo.or %x, %zero {mhlo.sharding = "{replicated}"} : tensor<4xi32>
  %1 = stablehlo.negate %0 {mhlo.frontend_attributes = {a = "1"}} : tensor<4xi32>
  %2 = stablehlo.or %1, %zero {mhlo.frontend_attributes = {b = "2"}} : tensor<4xi32>
  %3 = stablehlo.add %2, %zero {mhlo.frontend_attributes = {b = "3"}} : tensor<4xi32>
  return %3 : tensor<4xi32>
}
