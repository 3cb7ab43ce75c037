// RUN: passctl opt --chlo-legalize-to-stablehlo %s | filecheck %s

// Only the operand that lacks the result's shape is expanded.
// CHECK-LABEL: @broadcast
// CHECK-NEXT: %[[WIDE:.*]] = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT: stablehlo.add %arg0, %[[WIDE]]
func.func @broadcast(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = chlo.broadcast_add %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @narrow_floats_are_computed_in_f32
// CHECK: stablehlo.convert %arg0 : (tensor<4xbf16>) -> tensor<4xf32>
// CHECK: %[[ANGLE:.*]] = stablehlo.atan2 {{.*}} : tensor<4xf32>
// CHECK: stablehlo.convert %[[ANGLE]] : (tensor<4xf32>) -> tensor<4xbf16>
func.func @narrow_floats_are_computed_in_f32(%a: tensor<4xbf16>) -> tensor<4xbf16> {
  %0 = chlo.atan %a : tensor<4xbf16> -> tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @dynamic
// CHECK: stablehlo.get_dimension_size %arg0, dim = 0
// CHECK: %[[ONE:.*]] = stablehlo.dynamic_broadcast_in_dim
// CHECK: stablehlo.atan2 %arg0, %[[ONE]] : tensor<?xf32>
func.func @dynamic(%a: tensor<?xf32>) -> tensor<?xf32> {
  %0 = chlo.atan %a : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @hlo_is_left_alone
// CHECK-NEXT: mhlo.erf
func.func @hlo_is_left_alone(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = mhlo.erf %a : tensor<4xf32>
  return %0 : tensor<4xf32>
}
