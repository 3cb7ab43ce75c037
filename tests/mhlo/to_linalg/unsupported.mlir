// RUN: passctl opt --mhlo-to-linalg-on-tensors --verify-diagnostics %s
// RUN: passctl opt --mhlo-to-linalg-on-tensors=partial=true %s | filecheck %s

// CHECK: arith.negf
// CHECK: "stablehlo.all_reduce"
// CHECK: stablehlo.add
// CHECK: stablehlo.custom_call @lapack
// CHECK: mhlo.abs %{{.+}} : tensor<*xf32>
func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
  %0 = stablehlo.negate %x : tensor<4xf32>
  // expected-error@+1 {{'stablehlo.all_reduce': no rule of 'to-linalg' converts it}}
  %1 = "stablehlo.all_reduce"(%0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = stablehlo.custom_call @lapack(%1) : (tensor<4xf32>) -> tensor<*xf32>
  %3 = mhlo.abs %2 : tensor<*xf32>
  return %3 : tensor<*xf32>
}
