// RUN: passctl opt --split-input-file --inline %s | filecheck %s

// CHECK-LABEL: func.func @nested_calls
// CHECK-NEXT: %[[A:.*]] = stablehlo.negate %arg0
// CHECK-NEXT: %[[B:.*]] = stablehlo.negate %[[A]]
// CHECK-NEXT: return %[[B]]
// CHECK-NOT: func.func
func.func @nested_calls(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @twice(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @twice(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @once(%x) : (tensor<f32>) -> tensor<f32>
  %1 = call @once(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @once(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.negate %x : tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @recursion_stays
// CHECK-NEXT: call @ping
// CHECK: func.func private @ping
// CHECK-NEXT: call @pong
// CHECK: func.func private @pong
// CHECK-NEXT: call @ping
func.func @recursion_stays() {
  call @ping() : () -> ()
  return
}
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}

// -----

// CHECK-LABEL: func.func @calls_that_stay
// CHECK-NEXT: call @external
// CHECK-NEXT: call @pinned
// CHECK-NEXT: call @plain() {mhlo.sharding = "{replicated}"}
func.func @calls_that_stay() {
  call @external() : () -> ()
  call @pinned() : () -> ()
  call @plain() {mhlo.sharding = "{replicated}"} : () -> ()
  return
}
func.func private @external()
func.func private @pinned() attributes {no_inline} { return }
func.func private @plain() { return }

// -----

// RUN: passctl opt --split-input-file --inline --mlir-print-debuginfo %s | filecheck %s --check-prefix=PLACE

// CHECK-LABEL: func.func @what_inlining_would_lose
// CHECK-NEXT: call @sharded
// CHECK-NEXT: call @relu({{.*}}) {no_inline}
// CHECK-NEXT: stablehlo.abs
// PLACE: loc(callsite(
func.func @what_inlining_would_lose(%x: tensor<f32>) {
  %0 = call @sharded(%x) : (tensor<f32>) -> tensor<f32>
  %1 = call @relu(%x) {no_inline} : (tensor<f32>) -> tensor<f32>
  %2 = call @relu(%x) : (tensor<f32>) -> tensor<f32> loc("main.py":10:1)
  return
}
func.func private @sharded(%x: tensor<f32> {mhlo.sharding = "{replicated}"}) -> tensor<f32> {
  return %x : tensor<f32>
}
func.func private @relu(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.abs %x : tensor<f32> loc("relu.py":1:1)
  return %0 : tensor<f32>
}
