// RUN: passctl opt --mhlo-to-linalg-on-tensors %s | filecheck %s

// CHECK-LABEL: @dot
// CHECK: tensor.dim %arg0
// CHECK: tensor.empty(%{{.+}}) : tensor<?x4xf32>
// CHECK: linalg.fill
// CHECK: [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>]
// CHECK-SAME: ["parallel", "parallel", "reduction"]
// CHECK-COUNT-2: arith.extf
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK: arith.truncf
func.func @dot(%x: tensor<?x3xbf16>, %w: tensor<4x3xbf16>) -> tensor<?x4xbf16> {
  %r = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (tensor<?x3xbf16>, tensor<4x3xbf16>) -> tensor<?x4xbf16>
  return %r : tensor<?x4xbf16>
}

// CHECK-LABEL: @convolution
// CHECK: tensor.insert_slice %arg0 into %{{.+}}[0, 1, 0] [1, 8, 3] [1, 1, 1]
// CHECK: affine_map<(d0, d1, d2, d3, d4) -> (d0, d1 * 2 + d3, d4)>
func.func @convolution(%x: tensor<1x8x3xf32>, %w: tensor<3x3x5xf32>) -> tensor<1x4x5xf32> {
  %r = mhlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 0]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x3xf32>, tensor<3x3x5xf32>) -> tensor<1x4x5xf32>
  return %r : tensor<1x4x5xf32>
}

// CHECK-LABEL: @reshape
// CHECK-NEXT: tensor.collapse_shape %arg0 {{\[\[}}0], [1, 2]] : tensor<2x4x6xf32> into tensor<2x24xf32>
// CHECK-NEXT: tensor.expand_shape
func.func @reshape(%x: tensor<2x4x6xf32>) -> tensor<2x3x8xf32> {
  %r = stablehlo.reshape %x : (tensor<2x4x6xf32>) -> tensor<2x3x8xf32>
  return %r : tensor<2x3x8xf32>
}

// Ops of one signature differ by their bodies and by their constant operands.
// CHECK-LABEL: @alike
// CHECK: arith.constant 0.0{{.*}} : f32
// CHECK: arith.addf
// CHECK: arith.constant 1.0{{.*}} : f32
// CHECK: arith.addf
// CHECK: arith.mulf
func.func @alike(%x: tensor<4xf32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %1 = stablehlo.reduce(%x init: %one) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %2 = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}
