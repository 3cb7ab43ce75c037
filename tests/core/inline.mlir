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
