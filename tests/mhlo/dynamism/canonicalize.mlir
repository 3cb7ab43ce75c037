// RUN: passctl opt --canonicalize %s | filecheck %s

!M = tensor<?x8xf32>
!S = tensor<2xindex>

// CHECK-LABEL: func @subtract_row_sums
// CHECK-NOT: shape.{{cstr|assuming|broadcast}}
// CHECK: %[[WIDE:.*]] = stablehlo.dynamic_broadcast_in_dim {{.*}} {known_nonexpanding_dimensions = array<i64: 0>}
// CHECK-NEXT: stablehlo.subtract %arg0, %[[WIDE]]
func.func @subtract_row_sums(%x: !M, %w: tensor<8x1xf32>) -> !M {
  %sums = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!M, tensor<8x1xf32>) -> tensor<?x1xf32>
  %a = shape.shape_of %x : !M -> !S
  %b = shape.shape_of %sums : tensor<?x1xf32> -> !S
  %ok = shape.cstr_broadcastable %a, %b : !S, !S
  %0 = shape.assuming %ok -> (!M) {
    %s = shape.broadcast %a, %b : !S, !S -> !S
    %l = stablehlo.dynamic_broadcast_in_dim %x, %s, dims = [0, 1] : (!M, !S) -> !M
    %r = stablehlo.dynamic_broadcast_in_dim %sums, %s, dims = [0, 1] : (tensor<?x1xf32>, !S) -> !M
    %d = stablehlo.subtract %l, %r : !M
    shape.assuming_yield %d : !M
  }
  return %0 : !M
}

// The addition needs equal shapes, but that proves nothing of the check that guards it.
// CHECK-LABEL: func @a_use_is_no_proof
// CHECK: shape.cstr_eq
func.func @a_use_is_no_proof(%x: !M, %y: !M) -> !M {
  %a = shape.shape_of %x : !M -> !S
  %b = shape.shape_of %y : !M -> !S
  %ok = shape.cstr_eq %a, %b : !S, !S
  %0 = stablehlo.add %x, %y : !M
  return %0 : !M
}

// CHECK-LABEL: func @a_loop_may_grow
// CHECK: shape.cstr_eq
func.func @a_loop_may_grow(%x: !M, %go: tensor<i1>) {
  %0 = stablehlo.while(%y = %x) : !M
  cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.concatenate %y, %y, dim = 0 : (!M, !M) -> !M
    stablehlo.return %1 : !M
  }
  %a = shape.shape_of %x : !M -> !S
  %b = shape.shape_of %0 : !M -> !S
  %ok = shape.cstr_eq %a, %b : !S, !S
  return
}

// CHECK-LABEL: func @equal_by_algebra
// CHECK-NEXT: %[[TWICE:.*]] = stablehlo.concatenate %arg0, %arg0
// CHECK-NEXT: return %[[TWICE]]
func.func @equal_by_algebra(%x: tensor<?xf32>) -> tensor<?xf32> {
  %twice = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %m = stablehlo.multiply %two, %n : tensor<i32>
  %s = stablehlo.reshape %m : (tensor<i32>) -> tensor<1xi32>
  %0 = stablehlo.dynamic_reshape %twice, %s : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @narrow_integers_wrap
// CHECK: stablehlo.dynamic_broadcast_in_dim
func.func @narrow_integers_wrap(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %m = stablehlo.convert %n : (tensor<i32>) -> tensor<i8>
  %s = stablehlo.reshape %m : (tensor<i8>) -> tensor<1xi8>
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %s, dims = [0] : (tensor<?xf32>, tensor<1xi8>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @queries_go_to_the_origin
// CHECK-NOT: stablehlo.{{exponential|transpose}}
// CHECK-DAG: shape.shape_of %arg0
// CHECK-DAG: tensor.from_elements
// CHECK-DAG: stablehlo.get_dimension_size %arg0, dim = 0
func.func @queries_go_to_the_origin(%x: !M) -> (!S, !S, tensor<i32>) {
  %e = stablehlo.exponential %x : !M
  %t = stablehlo.transpose %e, dims = [1, 0] : (!M) -> tensor<8x?xf32>
  %0 = shape.shape_of %e : !M -> !S
  %1 = shape.shape_of %t : tensor<8x?xf32> -> !S
  %2 = stablehlo.get_dimension_size %t, dim = 1 : (tensor<8x?xf32>) -> tensor<i32>
  return %0, %1, %2 : !S, !S, tensor<i32>
}

// CHECK-LABEL: func @one_extent_follows_from_the_size
// CHECK-NEXT: %[[OTHER:.*]] = stablehlo.dynamic_reshape %arg1, %arg2
// CHECK-NEXT: return %arg0, %[[OTHER]]
func.func @one_extent_follows_from_the_size(%x: !M, %y: tensor<?x0xf32>, %s: !S) -> (!M, tensor<?x0xf32>) {
  %0 = stablehlo.dynamic_reshape %x, %s : (!M, !S) -> !M
  %1 = stablehlo.dynamic_reshape %y, %s : (tensor<?x0xf32>, !S) -> tensor<?x0xf32>
  return %0, %1 : !M, tensor<?x0xf32>
}
