// RUN: passctl opt --split-input-file --expand-hlo-tuples %s | filecheck %s

// Nested and empty tuples, a result that no `tuple` op made, and a caller.
// CHECK-LABEL: func @main(%arg0: tensor<f32>, %arg1: tensor<2xi8>, %arg2: !mhlo.token)
// CHECK-SAME: -> (tensor<2xi8>, tensor<f32>, tensor<f32>)
// CHECK-NEXT: %[[PAIR:.*]] = mhlo.custom_call @pair(%arg0)
// CHECK-NEXT: %[[A:.*]] = mhlo.get_tuple_element %[[PAIR]][0]
// CHECK-NEXT: %[[B:.*]] = mhlo.get_tuple_element %[[PAIR]][1]
// CHECK-NEXT: return %arg1, %[[A]], %[[B]]
// CHECK-LABEL: func @caller(%arg0: tuple<
// CHECK: %[[R:.*]]:3 = call @main(%{{.*}}, %{{.*}}, %arg1)
// CHECK-NEXT: return %[[R]]#2
!inner = tuple<tuple<>, tensor<2xi8>>
!state = tuple<tensor<f32>, !inner>
!pair = tuple<tensor<f32>, tensor<f32>>
func.func @main(%state: !state, %token: !mhlo.token) -> (!inner, !pair) {
  %x = mhlo.get_tuple_element %state[0] : (!state) -> tensor<f32>
  %inner = mhlo.get_tuple_element %state[1] : (!state) -> !inner
  %pair = mhlo.custom_call @pair(%x) : (tensor<f32>) -> !pair
  return %inner, %pair : !inner, !pair
}
func.func @caller(%state: !state, %token: !mhlo.token) -> tensor<f32> {
  %0:2 = call @main(%state, %token) : (!state, !mhlo.token) -> (!inner, !pair)
  %1 = mhlo.get_tuple_element %0#1[1] : (!pair) -> tensor<f32>
  return %1 : tensor<f32>
}

// -----

// Attributes are copied, split or renumbered.
// CHECK: cross_program_prefetch<parameter = 1, indices = []>
// CHECK: func @main(
// CHECK-SAME: %arg0: tensor<2xf32> {mhlo.parameter_replication = [true], mhlo.sharding = "{replicated}", my.note}
// CHECK-SAME: %arg1: tensor<2xf32> {mhlo.parameter_replication = [false], mhlo.result_alias = #mhlo.result_alias<result_index = [0]>, mhlo.sharding = "{devices=[2]0,1}", my.note}
// CHECK-SAME: %arg2: tensor<2xf32> {tf.aliasing_output = 2 : i32}
// CHECK-SAME: -> (tensor<2xf32> {jax.result_info = "a"}, tensor<2xf32> {jax.result_info = "a"}, tensor<2xf32>)
!pair = tuple<tensor<2xf32>, tensor<2xf32>>
module attributes {mhlo.cross_program_prefetches = [#mhlo.cross_program_prefetch<parameter = 0, indices = [1]>]} {
  func.func @main(
      %p: !pair {my.note, mhlo.sharding = "{{replicated}, {devices=[2]0,1}}", mhlo.parameter_replication = [true, false],
                 mhlo.result_alias = #mhlo.result_alias<tuple_indices = [1], result_index = [0, 0]>},
      %x: tensor<2xf32> {tf.aliasing_output = 1 : i32}) -> (!pair {jax.result_info = "a"}, tensor<2xf32>) {
    return %p, %x : !pair, tensor<2xf32>
  }
}

// -----

// A tuple with a sharding of its own is kept.
// CHECK: func @main(%arg0: tensor<f32>) -> tensor<f32>
// CHECK-NEXT: stablehlo.tuple %arg0 {mhlo.sharding
// CHECK-NEXT: stablehlo.get_tuple_element
func.func @main(%x: tensor<f32>) -> tuple<tensor<f32>> {
  %0 = stablehlo.tuple %x {mhlo.sharding = "{{maximal device=1}}"} : tuple<tensor<f32>>
  return %0 : tuple<tensor<f32>>
}

// -----

// CHECK: func private @main(tensor<f32>, tensor<i1>){{$}}
func.func private @main(tuple<tensor<f32>, tensor<i1>>) -> tuple<>

// -----

// CHECK: func @other(%arg0: tuple<tensor<f32>>)
func.func @other(%t: tuple<tensor<f32>>) {
  return
}
