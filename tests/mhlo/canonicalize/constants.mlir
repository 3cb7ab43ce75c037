// RUN: passctl opt --canonicalize %s | filecheck %s
// Folding, and its limits.

// CHECK-LABEL: @small_constants(
// CHECK-NEXT: %0 = stablehlo.constant dense<[1.000000e+00, 2.000000e+00, 1.000000e+00, 4.000000e+00]> : tensor<4xf32>
// CHECK-NEXT: return %0
func.func @small_constants() -> tensor<4xf32> {
  %a = stablehlo.constant dense<[1.0, 4.0]> : tensor<2xf32>
  %0 = stablehlo.sqrt %a : tensor<2xf32>
  %1 = stablehlo.concatenate %0, %a, dim = 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %2 = stablehlo.reshape %1 : (tensor<4xf32>) -> tensor<1x4xf32>
  %3 = stablehlo.reshape %2 : (tensor<1x4xf32>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}

// CHECK-LABEL: @huge_splat(
// CHECK-NEXT: %0 = stablehlo.constant dense<1.500000e+00> : tensor<1000001x1000000xf32>
// CHECK-NEXT: %1 = stablehlo.constant dense<1077936128> : tensor<1000000x1000000xi32>
// CHECK-NEXT: %2 = stablehlo.constant dense<3.000000e+00> : tensor<1000000xf32>
// CHECK-NEXT: return %0, %1, %2
func.func @huge_splat() -> (tensor<1000001x1000000xf32>, tensor<1000000x1000000xi32>, tensor<1000000xf32>) {
  %a = stablehlo.constant dense<1.5> : tensor<f32>
  %0 = stablehlo.broadcast_in_dim %a, dims = [] : (tensor<f32>) -> tensor<1000000x1000000xf32>
  %1 = stablehlo.add %0, %0 : tensor<1000000x1000000xf32>
  %2 = stablehlo.pad %0, %a, low = [1, 0], high = [0, 0], interior = [0, 0] : (tensor<1000000x1000000xf32>, tensor<f32>) -> tensor<1000001x1000000xf32>
  %3 = stablehlo.bitcast_convert %1 : (tensor<1000000x1000000xf32>) -> tensor<1000000x1000000xi32>
  %4 = stablehlo.reduce(%1 init: %a) applies stablehlo.maximum across dimensions = [0] : (tensor<1000000x1000000xf32>, tensor<f32>) -> tensor<1000000xf32>
  return %2, %3, %4 : tensor<1000001x1000000xf32>, tensor<1000000x1000000xi32>, tensor<1000000xf32>
}

// CHECK-LABEL: @no_expansion(
// CHECK-NEXT: %0 = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
// CHECK-NEXT: %1 = stablehlo.broadcast_in_dim %0, dims = [1]
// CHECK-NEXT: %2 = stablehlo.iota dim = 0
// CHECK-NEXT: %3 = stablehlo.add %1, %2
// CHECK-NEXT: return %3
func.func @no_expansion() -> tensor<100x2xi32> {
  %a = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %0 = stablehlo.broadcast_in_dim %a, dims = [1] : (tensor<2xi32>) -> tensor<100x2xi32>
  %1 = stablehlo.iota dim = 0 : tensor<100x2xi32>
  %2 = stablehlo.add %0, %1 : tensor<100x2xi32>
  return %2 : tensor<100x2xi32>
}

// CHECK-LABEL: @iotas(
// CHECK-NEXT: %0 = stablehlo.iota dim = 0
// CHECK-NEXT: %1 = stablehlo.constant dense<2> : tensor<4x3xi32>
// CHECK-NEXT: %2 = stablehlo.add %0, %1
// CHECK-NEXT: %3 = stablehlo.constant dense<0.000000e+00> : tensor<1x5xf32>
// CHECK-NEXT: return %2, %3
func.func @iotas() -> (tensor<4x3xi32>, tensor<1x5xf32>) {
  %0 = stablehlo.iota dim = 0 : tensor<8xi32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (tensor<8xi32>) -> tensor<3x8xi32>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<3x8xi32>) -> tensor<8x3xi32>
  %3 = stablehlo.slice %2 [2:6, 0:3] : (tensor<8x3xi32>) -> tensor<4x3xi32>
  %4 = stablehlo.iota dim = 0 : tensor<1x5xf32>
  return %3, %4 : tensor<4x3xi32>, tensor<1x5xf32>
}

// CHECK-LABEL: @empty(
// CHECK-NEXT: %0 = stablehlo.constant dense<> : tensor<0x3xf32>
// CHECK-NEXT: %1 = stablehlo.constant dense<0.000000e+00> : tensor<2x3xf32>
// CHECK-NEXT: %2 = stablehlo.constant dense<1.000000e+00> : tensor<3xf32>
// CHECK-NEXT: return %0, %1, %2
func.func @empty(%x: tensor<0x3xf32>, %y: tensor<2x0xf32>) -> (tensor<0x3xf32>, tensor<2x3xf32>, tensor<3xf32>) {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0 = stablehlo.tanh %x : tensor<0x3xf32>
  %1 = stablehlo.dot %y, %x : (tensor<2x0xf32>, tensor<0x3xf32>) -> tensor<2x3xf32>
  %2 = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [0] : (tensor<0x3xf32>, tensor<f32>) -> tensor<3xf32>
  return %0, %1, %2 : tensor<0x3xf32>, tensor<2x3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @barrier(
// CHECK-NEXT: %0 = stablehlo.constant dense<2> : tensor<i32>
// CHECK-NEXT: %1 = stablehlo.optimization_barrier %0
// CHECK-NEXT: %2 = stablehlo.add %1, %0
// CHECK-NEXT: return %2
func.func @barrier() -> tensor<i32> {
  %a = stablehlo.constant dense<2> : tensor<i32>
  %0 = stablehlo.optimization_barrier %a : tensor<i32>
  %1 = stablehlo.add %0, %a : tensor<i32>
  return %1 : tensor<i32>
}

// CHECK-LABEL: @constant_like(
// CHECK-NEXT: %0 = stablehlo.constant dense<2.500000e+00> : tensor<3xf32>
// CHECK-NEXT: return %0
func.func @constant_like(%x: tensor<3xi32>) -> tensor<3xf32> {
  %0 = "chlo.constant_like"(%x) {value = 2.5 : f32} : (tensor<3xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @splat_in_bf16
// CHECK-NEXT: constant dense<1.000977e-01> : tensor<2xbf16>
// CHECK-NEXT: return
func.func @splat_in_bf16() -> tensor<2xbf16> {
  %0 = stablehlo.constant dense<0.1> : tensor<2xf32>
  %1 = stablehlo.convert %0 : (tensor<2xf32>) -> tensor<2xbf16>
  return %1 : tensor<2xbf16>
}
