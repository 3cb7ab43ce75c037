// RUN: passctl opt --flow-fold-compatible-dispatch-regions %s | filecheck %s

!v = tensor<6xf32>
!m = tensor<2x3xf32>

// CHECK-LABEL: func.func @through_a_view
// CHECK-NEXT: flow.dispatch.region -> (tensor<2x3xf32>) {
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: stablehlo.reshape
// CHECK-NEXT: stablehlo.cosine
func.func @through_a_view(%x: !v) -> !m {
  %a = flow.dispatch.region -> (!v) {
    %0 = stablehlo.sine %x : !v
    flow.return %0 : !v
  }
  %view = stablehlo.reshape %a : (!v) -> !m
  %b = flow.dispatch.region -> (!m) {
    %0 = stablehlo.cosine %view : !m
    flow.return %0 : !m
  }
  return %b : !m
}

// CHECK-LABEL: func.func @workloads
// CHECK-NEXT: flow.dispatch.region[%arg2] -> (tensor<6xf32>, tensor<5xf32>) {
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: stablehlo.tanh
// CHECK: flow.dispatch.region[%arg3]
// CHECK-NEXT: stablehlo.cosine
func.func @workloads(%x: !v, %y: tensor<5xf32>, %m: index, %n: index) -> (!v, tensor<5xf32>) {
  %a = flow.dispatch.region[%m] -> (!v) {
    %0 = stablehlo.sine %x : !v
    flow.return %0 : !v
  }
  %b = flow.dispatch.region[%n] -> (!v) {
    %0 = stablehlo.cosine %a : !v
    flow.return %0 : !v
  }
  %c = flow.dispatch.region[%m] -> (tensor<5xf32>) {
    %0 = stablehlo.tanh %y : tensor<5xf32>
    flow.return %0 : tensor<5xf32>
  }
  return %b, %c : !v, tensor<5xf32>
}

// CHECK-LABEL: func.func @unrelated_with_one_space
// CHECK-NEXT: flow.dispatch.region -> (tensor<6xf32>, tensor<2x3xf32>) {
func.func @unrelated_with_one_space(%x: !v, %y: !m) -> (!v, !m) {
  %a = flow.dispatch.region -> (!v) {
    %0 = stablehlo.sine %x : !v
    flow.return %0 : !v
  }
  %b = flow.dispatch.region -> (!m) {
    %0 = stablehlo.cosine %y : !m
    flow.return %0 : !m
  }
  return %a, %b : !v, !m
}

// CHECK-LABEL: func.func @needed_in_between
// CHECK: flow.dispatch.region
// CHECK: stablehlo.custom_call
// CHECK: flow.dispatch.region
func.func @needed_in_between(%x: !v) -> !v {
  %a = flow.dispatch.region -> (!v) {
    %0 = stablehlo.sine %x : !v
    flow.return %0 : !v
  }
  %between = stablehlo.custom_call @library(%a) : (!v) -> !v
  %b = flow.dispatch.region -> (!v) {
    %0 = stablehlo.add %a, %between : !v
    flow.return %0 : !v
  }
  return %b : !v
}

// CHECK-LABEL: func.func @leaf_behind_a_view
// CHECK: stablehlo.sine
// CHECK: flow.dispatch.region
// CHECK-NEXT: stablehlo.slice
// CHECK-NEXT: stablehlo.cosine
func.func @leaf_behind_a_view(%x: !m) -> tensor<2xf32> {
  %a = flow.dispatch.region -> (!m) {
    %0 = stablehlo.sine %x : !m
    flow.return %0 : !m
  }
  %view = stablehlo.reshape %a : (!m) -> !v
  %b = flow.dispatch.region -> (tensor<2xf32>) {
    %0 = stablehlo.slice %view [1:3] : (!v) -> tensor<2xf32>
    flow.return %0 : tensor<2xf32>
  }
  %c = flow.dispatch.region -> (tensor<2xf32>) {
    %0 = stablehlo.cosine %b : tensor<2xf32>
    flow.return %0 : tensor<2xf32>
  }
  return %c : tensor<2xf32>
}
