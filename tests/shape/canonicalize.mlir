// RUN: passctl opt --canonicalize %s | filecheck %s

!S = tensor<?xindex>
!W = !shape.witness

// CHECK-LABEL: func @nested_witnesses
// CHECK-NEXT: shape.assuming_all %arg2, %arg0, %arg1
// CHECK-NEXT: return
func.func @nested_witnesses(%a: !W, %b: !W, %c: !W) -> !W {
  %true = shape.const_witness true
  %0 = shape.assuming_all %a, %true, %b
  %1 = shape.assuming_all %0
  %2 = shape.assuming_all %c, %1, %a
  return %2 : !W
}

// CHECK-LABEL: func @false_witness
// CHECK-NEXT: shape.const_witness false
// CHECK-NEXT: return
func.func @false_witness(%a: !W) -> !W {
  %false = shape.const_witness false
  %0 = shape.assuming_all %a, %false
  return %0 : !W
}

// CHECK-LABEL: func @overlapping_equalities
// CHECK-NEXT: %[[W:.*]] = shape.cstr_eq %arg0, %arg1, %arg2
// CHECK-NEXT: return %[[W]]
func.func @overlapping_equalities(%a: !S, %b: !S, %c: !S) -> !W {
  %0 = shape.cstr_eq %a, %b : !S, !S
  %1 = shape.cstr_eq %b, %c : !S, !S
  %2 = shape.assuming_all %0, %1
  return %2 : !W
}

// CHECK-LABEL: func @separate_equalities
// CHECK-COUNT-2: shape.cstr_eq
// CHECK-NEXT: shape.assuming_all
func.func @separate_equalities(%a: !S, %b: !S, %c: !S, %d: !S) -> !W {
  %0 = shape.cstr_eq %a, %b : !S, !S
  %1 = shape.cstr_eq %c, %d : !S, !S
  %2 = shape.assuming_all %0, %1
  return %2 : !W
}

// CHECK-LABEL: func @unused_constraints_stay
// CHECK: shape.cstr_broadcastable %arg0, %arg1
// CHECK-NEXT: shape.cstr_eq
// CHECK-NEXT: shape.cstr_require
// CHECK-NEXT: return
func.func @unused_constraints_stay(%a: !S, %b: !S) {
  %two = shape.const_shape [2] : tensor<1xindex>
  %three = shape.const_shape [3] : tensor<1xindex>
  %false = arith.constant false
  %0 = shape.cstr_broadcastable %a, %b : !S, !S
  %1 = shape.cstr_broadcastable %b, %a : !S, !S
  %2 = shape.cstr_eq %two, %three : tensor<1xindex>, tensor<1xindex>
  %3 = shape.cstr_require %false, "never"
  return
}

// CHECK-LABEL: func @scalar_broadcasts_with_anything
// CHECK-NEXT: return %arg0
func.func @scalar_broadcasts_with_anything(%a: !S) -> !S {
  %scalar = shape.const_shape [] : tensor<0xindex>
  %w = shape.cstr_broadcastable %a, %scalar : !S, tensor<0xindex>
  %0 = shape.assuming %w -> (!S) {
    %1 = shape.broadcast %scalar, %a, %a : tensor<0xindex>, !S, !S -> !S
    shape.assuming_yield %1 : !S
  }
  return %0 : !S
}

// A shape of ones may add axes to one whose rank is not known.
// CHECK-LABEL: func @ones_are_not_neutral
// CHECK: shape.broadcast
func.func @ones_are_not_neutral(%a: !S) -> !S {
  %ones = shape.const_shape [1, 1] : tensor<2xindex>
  %0 = shape.broadcast %a, %ones : !S, tensor<2xindex> -> !S
  return %0 : !S
}

// CHECK-LABEL: func @unused_result
// CHECK-NEXT: shape.assuming %arg0 -> (index) {
// CHECK-NEXT: shape.rank
// CHECK-NEXT: shape.assuming_yield
func.func @unused_result(%w: !W, %a: !S) -> index {
  %0:2 = shape.assuming %w -> (index, index) {
    %1 = shape.num_elements %a : !S -> index
    %2 = shape.rank %a : !S -> index
    shape.assuming_yield %1, %2 : index, index
  }
  return %0#1 : index
}

// CHECK-LABEL: func @partly_known
// CHECK-DAG: shape.const_shape [3, 4] : !shape.shape
// CHECK-DAG: shape.const_size 12
// CHECK-DAG: arith.constant false
// CHECK-NOT: shape_of
func.func @partly_known(%x: tensor<?x3x4xf32>) -> (!shape.shape, !shape.size, i1) {
  %one = shape.const_size 1
  %s = shape.shape_of %x : tensor<?x3x4xf32> -> !shape.shape
  %head, %tail = "shape.split_at"(%s, %one) : (!shape.shape, !shape.size) -> (!shape.shape, !shape.shape)
  %n = shape.num_elements %tail : !shape.shape -> !shape.size
  %same = shape.shape_eq %s, %tail : !shape.shape, !shape.shape
  return %tail, %n, %same : !shape.shape, !shape.size, i1
}

// CHECK-LABEL: func @round_trips
// CHECK-NEXT: return %arg0, %arg1, %arg2
func.func @round_trips(%i: index, %a: !S, %x: tensor<?xf32>) -> (index, !S, tensor<?xf32>) {
  %0 = shape.index_to_size %i
  %1 = shape.size_to_index %0 : !shape.size
  %2 = shape.from_extent_tensor %a : !S
  %3 = shape.to_extent_tensor %2 : !shape.shape -> !S
  %4 = shape.with_shape %x, %a : tensor<?xf32>, !S
  %5 = shape.value_of %4 : tensor<?xf32>
  return %1, %3, %5 : index, !S, tensor<?xf32>
}

// CHECK-LABEL: func @extent_of_a_tensor
// CHECK-NEXT: tensor.dim %arg0, %arg1
// CHECK-NEXT: return
func.func @extent_of_a_tensor(%x: tensor<*xf32>, %i: index) -> index {
  %s = shape.shape_of %x : tensor<*xf32> -> !S
  %0 = tensor.extract %s[%i] : !S
  return %0 : index
}

// CHECK-LABEL: func @shape_of_reshape_by_integers
// CHECK-NEXT: arith.index_cast %arg1 : tensor<2xi32> to tensor<2xindex>
// CHECK-NEXT: return
func.func @shape_of_reshape_by_integers(%x: tensor<?xf32>, %s: tensor<2xi32>) -> tensor<2xindex> {
  %0 = tensor.reshape %x(%s) : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = shape.shape_of %0 : tensor<?x?xf32> -> tensor<2xindex>
  return %1 : tensor<2xindex>
}

// These fail when they run, and no operand can stand for them.
// CHECK-LABEL: func @results_of_another_length
// CHECK-COUNT-4: -> tensor<3xindex>
// CHECK: shape.value_of
func.func @results_of_another_length(%s: tensor<2xindex>, %x: tensor<2xf32>)
    -> (tensor<3xindex>, tensor<3xindex>, tensor<3xindex>, tensor<3xindex>, tensor<3xf32>) {
  %0 = shape.broadcast %s, %s : tensor<2xindex>, tensor<2xindex> -> tensor<3xindex>
  %1 = shape.any %s, %s : tensor<2xindex>, tensor<2xindex> -> tensor<3xindex>
  %2 = shape.to_extent_tensor %s : tensor<2xindex> -> tensor<3xindex>
  %3 = shape.meet %s, %s : tensor<2xindex>, tensor<2xindex> -> tensor<3xindex>
  %pair = shape.with_shape %x, %s : tensor<2xf32>, tensor<2xindex>
  %4 = shape.value_of %pair : tensor<3xf32>
  return %0, %1, %2, %3, %4
      : tensor<3xindex>, tensor<3xindex>, tensor<3xindex>, tensor<3xindex>, tensor<3xf32>
}
