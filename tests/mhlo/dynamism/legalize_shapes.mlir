// RUN: passctl opt --shape-legalize-to-stablehlo %s | filecheck %s

// CHECK-LABEL: func @main
// CHECK-NOT: {{ (shape|tensor|arith)\.}}
// CHECK: stablehlo.custom_call @shape_assertion(%{{.*}}) {error_message = "the shapes must be equal", has_side_effect = true}
// CHECK-NOT: {{ (shape|tensor|arith)\.}}
// CHECK: stablehlo.dynamic_reshape %arg0, %{{.*}} : (tensor<?x4xf32>, tensor<2xi64>) -> tensor<?x2xf32>
// CHECK-NEXT: return
func.func @main(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %a = shape.shape_of %x : tensor<?x4xf32> -> tensor<2xindex>
  %b = shape.shape_of %y : tensor<?x4xf32> -> tensor<2xindex>
  %ok = shape.cstr_eq %a, %b : tensor<2xindex>, tensor<2xindex>
  %0 = shape.assuming %ok -> (tensor<?x2xf32>) {
    %zero = arith.constant 0 : index
    %two = arith.constant 2 : index
    %n = tensor.dim %y, %zero : tensor<?x4xf32>
    %m = arith.muli %n, %two : index
    %s = tensor.from_elements %m, %two : tensor<2xindex>
    %1 = stablehlo.dynamic_reshape %x, %s : (tensor<?x4xf32>, tensor<2xindex>) -> tensor<?x2xf32>
    shape.assuming_yield %1 : tensor<?x2xf32>
  }
  return %0 : tensor<?x2xf32>
}
