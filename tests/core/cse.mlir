// RUN: passctl opt --allow-unregistered-dialect --cse %s | filecheck %s

// CHECK-LABEL: @operand_order
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.add
// CHECK-NEXT: %[[A:.*]] = stablehlo.subtract %arg0, %arg1
// CHECK-NEXT: %[[B:.*]] = stablehlo.subtract %arg1, %arg0
// CHECK-NEXT: "test.use"(%[[SUM]], %[[SUM]], %[[A]], %[[B]])
func.func @operand_order(%x: tensor<f32>, %y: tensor<f32>) {
  %0 = stablehlo.add %x, %y : tensor<f32>
  %1 = stablehlo.add %y, %x : tensor<f32>
  %2 = stablehlo.subtract %x, %y : tensor<f32>
  %3 = stablehlo.subtract %y, %x : tensor<f32>
  %dead = stablehlo.negate %3 : tensor<f32>
  "test.use"(%0, %1, %2, %3) : (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: @effects_and_zeros_stay
// CHECK-COUNT-2: "test.source"
// CHECK-COUNT-2: stablehlo.constant
func.func @effects_and_zeros_stay() -> (tensor<f32>, tensor<f32>) {
  %0 = "test.source"() : () -> i1
  %1 = "test.source"() : () -> i1
  %2 = stablehlo.constant dense<0.0> : tensor<f32>
  %3 = stablehlo.constant dense<-0.0> : tensor<f32>
  return %2, %3 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @bodies_are_compared
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.reduce{{.*}} stablehlo.add
// CHECK-NEXT: %[[MAX:.*]] = stablehlo.reduce{{.*}} stablehlo.maximum
// CHECK-NEXT: return %[[SUM]], %[[MAX]], %[[MAX]]
func.func @bodies_are_compared(%x: tensor<4xf32>, %z: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %1 = stablehlo.reduce(%x init: %z) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %2 = stablehlo.reduce(%x init: %z) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @only_what_dominates
// CHECK-NEXT: %[[OUTER:.*]] = stablehlo.negate
// CHECK-NEXT: stablehlo.if
// CHECK-NEXT: stablehlo.abs %[[OUTER]]
// CHECK: stablehlo.abs %[[OUTER]]
func.func @only_what_dominates(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.negate %x : tensor<f32>
  %1 = "stablehlo.if"(%p) ({
    %2 = stablehlo.negate %x : tensor<f32>
    %3 = stablehlo.abs %2 : tensor<f32>
    stablehlo.return %3 : tensor<f32>
  }, {
    %2 = stablehlo.abs %0 : tensor<f32>
    stablehlo.return %2 : tensor<f32>
  }) : (tensor<i1>) -> tensor<f32>
  return %1 : tensor<f32>
}
