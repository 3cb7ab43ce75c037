// RUN: passctl opt --mhlo-to-linalg-on-tensors %s | filecheck %s

// CHECK-LABEL: @main(%arg0: tensor<4xui8>) -> tensor<4xui8>
// CHECK-NEXT: %[[X:.+]] = tensor.bitcast %arg0 : tensor<4xui8> to tensor<4xi8>
// CHECK-NEXT: %[[Y:.+]] = call @larger(%[[X]]) : (tensor<4xi8>) -> tensor<4xi8>
// CHECK-NEXT: %[[OLD:.+]] = tensor.bitcast %[[Y]] : tensor<4xi8> to tensor<4xui8>
// CHECK-NEXT: stablehlo.custom_call @check.expect_eq(%[[OLD]], %arg0)
// CHECK-NEXT: check.expect_eq_const %[[OLD]], dense<200> : tensor<4xui8>
// CHECK-NEXT: return %[[OLD]]
func.func @main(%x: tensor<4xui8>) -> tensor<4xui8> {
  %y = call @larger(%x) : (tensor<4xui8>) -> tensor<4xui8>
  stablehlo.custom_call @check.expect_eq(%y, %x) {has_side_effect = true} : (tensor<4xui8>, tensor<4xui8>) -> ()
  check.expect_eq_const %y, dense<200> : tensor<4xui8>
  return %y : tensor<4xui8>
}

// CHECK-LABEL: private @larger(%arg0: tensor<4xi8>) -> tensor<4xi8>
// CHECK-NEXT: arith.constant dense<-56> : tensor<4xi8>
// CHECK-NEXT: flow.dispatch.region -> (tensor<4xi8>)
// CHECK-NOT: bitcast
// CHECK: arith.maxui
// CHECK-NOT: bitcast
// CHECK: flow.return
func.func private @larger(%x: tensor<4xui8>) -> tensor<4xui8> {
  %least = stablehlo.constant dense<200> : tensor<4xui8>
  %r = flow.dispatch.region -> (tensor<4xui8>) {
    %y = stablehlo.maximum %x, %least : tensor<4xui8>
    flow.return %y : tensor<4xui8>
  }
  return %r : tensor<4xui8>
}
