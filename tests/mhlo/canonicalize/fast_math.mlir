// RUN: passctl opt --fast-math %s | filecheck %s
// Rules that hold only for real numbers.

// CHECK-LABEL: @zeros(
// CHECK-NEXT: %0 = stablehlo.negate %arg0
// CHECK-NEXT: return %0
func.func @zeros(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
  %0 = stablehlo.multiply %y, %zero : tensor<4xf32>
  %1 = stablehlo.add %x, %0 : tensor<4xf32>
  %2 = stablehlo.subtract %y, %y : tensor<4xf32>
  %3 = stablehlo.subtract %2, %1 : tensor<4xf32>
  return %3 : tensor<4xf32>
}

// CHECK-LABEL: @constants(
// CHECK-NEXT: %0 = stablehlo.constant dense<7.500000e-01> : tensor<4xf32>
// CHECK-NEXT: %1 = stablehlo.multiply %arg0, %0
// CHECK-NEXT: return %1
func.func @constants(%x: tensor<4xf32>) -> tensor<4xf32> {
  %four = stablehlo.constant dense<4.0> : tensor<4xf32>
  %three = stablehlo.constant dense<3.0> : tensor<4xf32>
  %0 = stablehlo.divide %x, %four : tensor<4xf32>
  %1 = stablehlo.multiply %three, %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// Its reciprocal would overflow.
// CHECK-LABEL: @tiny_divisor(
// CHECK-NEXT: %0 = stablehlo.constant dense<1.013279e-06> : tensor<4xf16>
// CHECK-NEXT: %1 = stablehlo.divide %arg0, %0
// CHECK-NEXT: return %1
func.func @tiny_divisor(%x: tensor<4xf16>) -> tensor<4xf16> {
  %tiny = stablehlo.constant dense<1.0e-6> : tensor<4xf16>
  %0 = stablehlo.divide %x, %tiny : tensor<4xf16>
  return %0 : tensor<4xf16>
}

// CHECK-LABEL: @roots(
// CHECK-NEXT: %0 = stablehlo.rsqrt %arg1
// CHECK-NEXT: %1 = stablehlo.multiply %arg0, %0
// CHECK-NEXT: return %1
func.func @roots(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %half = stablehlo.constant dense<0.5> : tensor<4xf32>
  %0 = stablehlo.power %y, %half : tensor<4xf32>
  %1 = stablehlo.divide %x, %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @exponentials(
// CHECK-NEXT: %0 = stablehlo.add %arg0, %arg1
// CHECK-NEXT: return %0
func.func @exponentials(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.exponential %x : tensor<4xf32>
  %1 = stablehlo.exponential %y : tensor<4xf32>
  %2 = stablehlo.multiply %0, %1 : tensor<4xf32>
  %3 = stablehlo.log %2 : tensor<4xf32>
  return %3 : tensor<4xf32>
}

// CHECK-LABEL: @rounding_and_nan(
// CHECK-NEXT: %0 = stablehlo.maximum %arg0, %arg1
// CHECK-NEXT: %1 = stablehlo.constant dense<true> : tensor<4xi1>
// CHECK-NEXT: return %0, %1
func.func @rounding_and_nan(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xi1>) {
  %0 = stablehlo.convert %x : (tensor<4xf32>) -> tensor<4xf16>
  %1 = stablehlo.convert %0 : (tensor<4xf16>) -> tensor<4xf32>
  %2 = stablehlo.compare GT, %1, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %3 = stablehlo.select %2, %1, %y : tensor<4xi1>, tensor<4xf32>
  %4 = stablehlo.compare EQ, %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  return %3, %4 : tensor<4xf32>, tensor<4xi1>
}

// CHECK-LABEL: @integers_stay_exact(
// CHECK-NEXT: %0 = stablehlo.constant dense<3> : tensor<4xi32>
// CHECK-NEXT: %1 = stablehlo.divide %arg0, %0
// CHECK-NEXT: %2 = stablehlo.divide %arg0, %arg0
// CHECK-NEXT: return %1, %2
func.func @integers_stay_exact(%i: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %three = stablehlo.constant dense<3> : tensor<4xi32>
  %0 = stablehlo.divide %i, %three : tensor<4xi32>
  %1 = stablehlo.divide %i, %i : tensor<4xi32>
  return %0, %1 : tensor<4xi32>, tensor<4xi32>
}
