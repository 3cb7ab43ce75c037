// RUN: passctl opt --canonicalize %s | filecheck %s
// Reductions, sorts, branches and loops.

// The 0.0 stays, because it changes -0.0.
// CHECK-LABEL: @sum_of_one(
// CHECK-NEXT: %0 = stablehlo.constant dense<0.000000e+00> : tensor<4x1xf32>
// CHECK-NEXT: %1 = stablehlo.add %0, %arg0
// CHECK-NEXT: %2 = stablehlo.reshape %1
// CHECK-NEXT: return %2
func.func @sum_of_one(%x: tensor<4x1xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x1xf32>, tensor<f32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @window_of_one(
// CHECK-NEXT: return %arg0
func.func @window_of_one(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) {window_dimensions = array<i64: 1>} : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @unused_reduction(
// CHECK-NEXT: %0 = stablehlo.reduce(%arg0 init: %arg2) applies stablehlo.maximum across dimensions = [1]
// CHECK-NEXT: return %0
func.func @unused_reduction(%x: tensor<2x4xf32>, %y: tensor<4x2xf32>, %init: tensor<f32>) -> tensor<2xf32> {
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  %0:2 = stablehlo.reduce(%t init: %init), (%y init: %init) across dimensions = [0] : (tensor<4x2xf32>, tensor<4x2xf32>, tensor<f32>, tensor<f32>) -> (tensor<2xf32>, tensor<2xf32>)
    reducer(%a: tensor<f32>, %b: tensor<f32>) (%c: tensor<f32>, %d: tensor<f32>) {
    %largest = stablehlo.maximum %a, %b : tensor<f32>
    %sum = stablehlo.add %c, %d : tensor<f32>
    stablehlo.return %largest, %sum : tensor<f32>, tensor<f32>
  }
  return %0#0 : tensor<2xf32>
}

// CHECK-LABEL: @constant_body(
// CHECK-NEXT: %0 = stablehlo.constant dense<true> : tensor<i1>
// CHECK-NEXT: return %0
func.func @constant_body(%p: tensor<4xi1>) -> tensor<i1> {
  %yes = stablehlo.constant dense<true> : tensor<i1>
  %0 = stablehlo.reduce(%p init: %yes) across dimensions = [0] : (tensor<4xi1>, tensor<i1>) -> tensor<i1>
    reducer(%a: tensor<i1>, %b: tensor<i1>) {
    %any = stablehlo.or %a, %yes : tensor<i1>
    stablehlo.return %any : tensor<i1>
  }
  return %0 : tensor<i1>
}

// CHECK-LABEL: @sorts(
// CHECK-NEXT: %0 = "stablehlo.sort"(%arg0)
// CHECK-NEXT: ^bb0
// CHECK-NEXT: %1 = stablehlo.compare LT, %arg2, %arg3
// CHECK-NEXT: stablehlo.return %1
// CHECK-NEXT: })
// CHECK-NEXT: return %0
func.func @sorts(%keys: tensor<1x4xi32>, %x: tensor<1x4xf32>) -> tensor<1x4xi32> {
  %0:2 = "stablehlo.sort"(%keys, %x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<f32>, %d: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1 : i64} : (tensor<1x4xi32>, tensor<1x4xf32>) -> (tensor<1x4xi32>, tensor<1x4xf32>)
  %1 = "stablehlo.sort"(%0#0) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %more = stablehlo.compare GT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }) {dimension = 0 : i64} : (tensor<1x4xi32>) -> tensor<1x4xi32>
  return %1 : tensor<1x4xi32>
}

// CHECK-LABEL: @map(
// CHECK-NEXT: %0 = stablehlo.broadcast_in_dim %arg1, dims = []
// CHECK-NEXT: %1 = stablehlo.add %arg0, %0
// CHECK-NEXT: return %1
func.func @map(%x: tensor<4xf32>, %offset: tensor<f32>) -> tensor<4xf32> {
  %0 = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>):
    %sum = stablehlo.add %a, %offset : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @tuples(
// CHECK-NEXT: %0 = stablehlo.get_tuple_element %arg0[0]
// CHECK-NEXT: return %arg0, %0
func.func @tuples(%t: tuple<tensor<f32>, tensor<i32>>) -> (tuple<tensor<f32>, tensor<i32>>, tensor<f32>) {
  %0 = stablehlo.get_tuple_element %t[0] : (tuple<tensor<f32>, tensor<i32>>) -> tensor<f32>
  %1 = stablehlo.get_tuple_element %t[1] : (tuple<tensor<f32>, tensor<i32>>) -> tensor<i32>
  %2 = stablehlo.tuple %0, %1 : tuple<tensor<f32>, tensor<i32>>
  %3 = stablehlo.tuple %1, %0 : tuple<tensor<i32>, tensor<f32>>
  %4 = stablehlo.get_tuple_element %3[1] : (tuple<tensor<i32>, tensor<f32>>) -> tensor<f32>
  return %2, %4 : tuple<tensor<f32>, tensor<i32>>, tensor<f32>
}

// An index out of range takes the last branch, whose effect stays.
// CHECK-LABEL: @taken_branch(
// CHECK-NEXT: stablehlo.custom_call @last() {has_side_effect = true}
// CHECK-NEXT: return %arg0
func.func @taken_branch(%x: tensor<f32>) -> tensor<f32> {
  %index = stablehlo.constant dense<-1> : tensor<i32>
  %0 = "stablehlo.case"(%index) ({
    stablehlo.custom_call @first() {has_side_effect = true} : () -> ()
    stablehlo.return %x : tensor<f32>
  }, {
    stablehlo.custom_call @last() {has_side_effect = true} : () -> ()
    stablehlo.return %x : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @branch_results(
// CHECK-NEXT: %0 = stablehlo.select %arg0, %arg1, %arg2
// CHECK-NEXT: return %arg1, %0
func.func @branch_results(%p: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %outer = stablehlo.sine %x : tensor<f32>
  %0:3 = "stablehlo.if"(%p) ({
    %unused = stablehlo.tanh %outer : tensor<f32>
    stablehlo.return %x, %x, %unused : tensor<f32>, tensor<f32>, tensor<f32>
  }, {
    stablehlo.return %x, %y, %y : tensor<f32>, tensor<f32>, tensor<f32>
  }) : (tensor<i1>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  return %0#0, %0#1 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @loop_values(
// CHECK-NEXT: %0 = stablehlo.constant dense<1> : tensor<i32>
// CHECK-NEXT: %1 = stablehlo.while(%arg3 = %arg0)
// CHECK-NEXT: cond {
// CHECK-NEXT: %2 = stablehlo.compare LT, %arg3, %arg1
// CHECK-NEXT: stablehlo.return %2
// CHECK-NEXT: } do {
// CHECK-NEXT: %3 = stablehlo.add %arg3, %0
// CHECK-NEXT: stablehlo.return %3
// CHECK-NEXT: }
// CHECK-NEXT: return %1, %arg1
func.func @loop_values(%start: tensor<i32>, %limit: tensor<i32>, %x: tensor<f32>) -> (tensor<i32>, tensor<i32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%i = %start, %n = %limit, %unused = %x) : tensor<i32>, tensor<i32>, tensor<f32>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %work = stablehlo.tanh %unused : tensor<f32>
    stablehlo.return %next, %n, %work : tensor<i32>, tensor<i32>, tensor<f32>
  }
  return %0#0, %0#1 : tensor<i32>, tensor<i32>
}

// CHECK-LABEL: @value_read_by_an_effect(
// CHECK-NEXT: %0 = stablehlo.while(%arg2 = %arg1)
// CHECK-NEXT: cond {
// CHECK-NEXT: stablehlo.return %arg0
// CHECK-NEXT: } do {
// CHECK-NEXT: stablehlo.custom_call @log(%arg2) {has_side_effect = true}
// CHECK-NEXT: %1 = stablehlo.tanh %arg2
// CHECK-NEXT: stablehlo.return %1
// CHECK-NEXT: }
// CHECK-NEXT: return %arg1
func.func @value_read_by_an_effect(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.while(%logged = %x) : tensor<f32>
  cond {
    stablehlo.return %p : tensor<i1>
  } do {
    stablehlo.custom_call @log(%logged) {has_side_effect = true} : (tensor<f32>) -> ()
    %next = stablehlo.tanh %logged : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  return %x : tensor<f32>
}

// CHECK-LABEL: @loop_that_never_runs(
// CHECK-NEXT: return %arg0
func.func @loop_that_never_runs(%x: tensor<f32>) -> tensor<f32> {
  %no = stablehlo.constant dense<false> : tensor<i1>
  %0 = stablehlo.while(%y = %x) : tensor<f32>
  cond {
    stablehlo.return %no : tensor<i1>
  } do {
    %next = stablehlo.tanh %y : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  return %0 : tensor<f32>
}
