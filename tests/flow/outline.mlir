// RUN: passctl opt --flow-identify-dispatch-regions --flow-outline-dispatch-regions --flow-deduplicate-executables --symbol-dce %s | passctl opt | filecheck %s

!m = tensor<?x4xf32>
!w = tensor<4x4xf32>

// The name that the first executable would take is in use.
func.func @main_dispatch_0() {
  return
}

// CHECK: flow.executable private @main_dispatch_1 {
// CHECK-NEXT: flow.executable.export @kernel
// CHECK: func.func @kernel(%{{.*}}: tensor<?x4xf32>, %{{.*}}: tensor<4x4xf32>) -> tensor<?x4xf32>
// CHECK-NEXT: stablehlo.dot
// CHECK-NEXT: stablehlo.tanh
// CHECK-NOT: flow.executable private @main_dispatch_2
// CHECK: flow.executable private @main_dispatch_3 {
// CHECK: stablehlo.sine
// CHECK-LABEL: func.func @main(
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK: %[[A:.*]] = flow.dispatch @main_dispatch_1::@kernel(%arg0, %arg1)
// CHECK-NEXT: %[[B:.*]] = flow.dispatch @main_dispatch_1::@kernel(%[[A]], %arg2) : (tensor<?x4xf32>{%[[N]]}, tensor<4x4xf32>) -> tensor<?x4xf32>{%[[N]]}
// CHECK-NEXT: flow.dispatch @main_dispatch_3::@kernel(%[[B]], %arg1)
func.func @main(%x: !m, %v: !w, %w: !w) -> !m {
  %0 = stablehlo.dot %x, %v : (!m, !w) -> !m
  %1 = stablehlo.tanh %0 : !m
  %2 = stablehlo.dot %1, %w : (!m, !w) -> !m
  %3 = stablehlo.tanh %2 : !m
  %4 = stablehlo.dot %3, %v : (!m, !w) -> !m
  %5 = stablehlo.sine %4 : !m
  return %5 : !m
}
