// RUN: passctl opt --canonicalize --cse %s | filecheck %s

// CHECK-LABEL: func.func @needless_results
// CHECK-NEXT: %[[R:.*]] = flow.dispatch.region -> (tensor<?xf32>{%arg2}) {
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: flow.return
// CHECK: return %[[R]], %[[R]], %arg0
func.func @needless_results(%x: tensor<?xf32>, %m: index, %n: index) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %r:4 = flow.dispatch.region -> (tensor<?xf32>{%m}, tensor<?xf32>{%n}, tensor<?xf32>{%n}, tensor<?xf32>{%m}) {
    %unused = stablehlo.cosine %x : tensor<?xf32>
    %y = stablehlo.sine %x : tensor<?xf32>
    flow.return %unused, %y, %y, %x : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
  }
  return %r#1, %r#2, %r#3 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @empty_region
// CHECK-NEXT: return %arg0
func.func @empty_region(%x: tensor<2xf32>) -> tensor<2xf32> {
  %r = flow.dispatch.region -> (tensor<2xf32>) {
    flow.return %x : tensor<2xf32>
  }
  return %r : tensor<2xf32>
}

// CHECK-LABEL: func.func @clones_stay_inside
// CHECK: flow.dispatch.region
// CHECK-NEXT: stablehlo.constant
func.func @clones_stay_inside(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %outer = stablehlo.constant dense<3.0> : tensor<2xf32>
  %r = flow.dispatch.region -> (tensor<2xf32>) {
    %inner = stablehlo.constant dense<3.0> : tensor<2xf32>
    %y = stablehlo.add %x, %inner : tensor<2xf32>
    flow.return %y : tensor<2xf32>
  }
  return %r, %outer : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func.func @barriers_stay
// CHECK-COUNT-2: util.optimization_barrier
func.func @barriers_stay() -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %a = util.optimization_barrier %one : tensor<f32>
  %b = util.optimization_barrier %one : tensor<f32>
  return %a : tensor<f32>
}
