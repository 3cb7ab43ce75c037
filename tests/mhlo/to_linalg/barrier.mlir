// RUN: passctl opt --mhlo-to-linalg-on-tensors %s | filecheck %s

// CHECK-LABEL: @no_operand
// CHECK-NEXT: return
func.func @no_operand() {
  stablehlo.optimization_barrier()
  return
}

// CHECK-LABEL: @one_operand
// CHECK-NEXT: %[[R:.+]] = util.optimization_barrier %arg0 : tensor<?xf16>
// CHECK-NEXT: return %[[R]]
func.func @one_operand(%x: tensor<?xf16>) -> tensor<?xf16> {
  %r = mhlo.optimization_barrier %x : tensor<?xf16>
  return %r : tensor<?xf16>
}

// CHECK-LABEL: @many_operands
// CHECK-NEXT: %[[A:.+]] = util.optimization_barrier %arg0 : tensor<2xf32>
// CHECK-NEXT: %[[B:.+]] = util.optimization_barrier %arg1 : tensor<i1>
// CHECK-NEXT: %[[C:.+]] = util.optimization_barrier %arg0 : tensor<2xf32>
// CHECK-NEXT: return %[[C]], %[[B]], %[[A]]
func.func @many_operands(%x: tensor<2xf32>, %p: tensor<i1>) -> (tensor<2xf32>, tensor<i1>, tensor<2xf32>) {
  %r:3 = stablehlo.optimization_barrier %x, %p, %x : tensor<2xf32>, tensor<i1>, tensor<2xf32>
  return %r#2, %r#1, %r#0 : tensor<2xf32>, tensor<i1>, tensor<2xf32>
}

// CHECK-LABEL: @converted_operands
// CHECK-SAME: (%arg0: tensor<3xi16>, %arg1: tensor<i1>) -> (tensor<3xi16>, tensor<i1>)
// CHECK-NEXT: %[[A:.+]] = util.optimization_barrier %arg0 : tensor<3xi16>
// CHECK-NEXT: %[[B:.+]] = util.optimization_barrier %arg1 : tensor<i1>
// CHECK-NEXT: return %[[A]], %[[B]]
func.func private @converted_operands(%x: tensor<3xui16>, %t: !stablehlo.token) -> (tensor<3xui16>, !stablehlo.token) {
  %r:2 = stablehlo.optimization_barrier %x, %t : tensor<3xui16>, !stablehlo.token
  return %r#0, %r#1 : tensor<3xui16>, !stablehlo.token
}
