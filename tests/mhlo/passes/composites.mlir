// RUN: passctl opt --stablehlo-legalize-composite-to-call='except=my.kept' %s | filecheck %s

// CHECK: %[[A:.*]] = call @body(%arg0) {mhlo.sharding = "{replicated}"} :
// CHECK-NEXT: stablehlo.composite "my.kept" %[[A]]
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.composite "my.op" %x {decomposition = @body, version = 2 : i32, mhlo.sharding = "{replicated}"} : (tensor<f32>) -> tensor<f32>
  %1 = stablehlo.composite "my.kept" %0 {decomposition = @body} : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @body(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
