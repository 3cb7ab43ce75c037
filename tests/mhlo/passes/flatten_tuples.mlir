// RUN: passctl opt --mhlo-flatten-tuple %s | filecheck %s

!state = tuple<tensor<i1>, tuple<tensor<f32>>>

// CHECK-LABEL: @control_flow
// CHECK-NOT: tuple
// CHECK: mhlo.while({{.*}}) : tensor<i1>, tensor<f32>
// CHECK-NOT: tuple
// CHECK: "mhlo.if"
// CHECK-NOT: tuple
// CHECK: %[[R:.*]]:2 = mhlo.optimization_barrier
// CHECK-NEXT: return %[[R]]#0
func.func @control_flow(%p: tensor<i1>, %x: tensor<f32>) -> tensor<i1> {
  %inner = mhlo.tuple %x : tuple<tensor<f32>>
  %start = mhlo.tuple %p, %inner : !state
  %0 = mhlo.while(%s = %start) : !state
  cond {
    %go = mhlo.get_tuple_element %s[0] : (!state) -> tensor<i1>
    mhlo.return %go : tensor<i1>
  } do {
    %next = "mhlo.if"(%p) ({ mhlo.return %s : !state }, { mhlo.return %start : !state }) : (tensor<i1>) -> !state
    mhlo.return %next : !state
  }
  %1 = mhlo.optimization_barrier %0 : !state
  %2 = mhlo.get_tuple_element %1[0] : (!state) -> tensor<i1>
  return %2 : tensor<i1>
}

// CHECK-LABEL: @custom_call
// CHECK-NEXT: %[[R:.*]]:2 = mhlo.custom_call @two()
// CHECK-NEXT: mhlo.tuple %[[R]]#0, %[[R]]#1
func.func @custom_call() -> tuple<tensor<f32>, tensor<i1>> {
  %0 = mhlo.custom_call @two() : () -> tuple<tensor<f32>, tensor<i1>>
  return %0 : tuple<tensor<f32>, tensor<i1>>
}
