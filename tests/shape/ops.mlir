// RUN: passctl opt %s | filecheck %s
// RUN: passctl opt --mlir-print-op-generic %s | passctl opt | filecheck %s

// CHECK: shape.function_library @library {
// CHECK:   func @same(%arg0: !shape.value_shape) -> !shape.shape {
// CHECK:     shape_of %arg0 : !shape.value_shape -> !shape.shape
// CHECK: } mapping {test.copy = @same}
shape.function_library @library {
  func @same(%x: !shape.value_shape) -> !shape.shape {
    %0 = shape_of %x : !shape.value_shape -> !shape.shape
    return %0 : !shape.shape
  }
} mapping {test.copy = @same}

// CHECK-LABEL: func @shapes
func.func @shapes(%s: !shape.shape, %t: tensor<?xindex>, %n: !shape.size, %i: index, %x: tensor<?x2xf32>) {
  // CHECK-NEXT: shape.const_shape [1, 2] : !shape.shape
  // CHECK-NEXT: shape.const_shape [] : tensor<0xindex>
  // CHECK-NEXT: shape.const_size 3
  // CHECK-NEXT: shape.broadcast %arg0, %arg1 {error = "no"} : !shape.shape, tensor<?xindex> -> !shape.shape
  // CHECK-NEXT: shape.meet %arg2, %arg3, error = "no" : !shape.size, index -> !shape.size
  // CHECK-NEXT: shape.dim %arg4, %arg3 : tensor<?x2xf32>, index -> index
  // CHECK-NEXT: shape.from_extents %arg2, %arg3 : !shape.size, index
  // CHECK-NEXT: "shape.from_extents"() : () -> !shape.shape
  // CHECK-NEXT: "shape.split_at"(%arg0, %arg3)
  // CHECK-NEXT: shape.with_shape %arg4, %arg0 : tensor<?x2xf32>, !shape.shape
  // CHECK-NEXT: shape.value_of %{{.*}} : tensor<?x2xf32>
  // CHECK-NEXT: shape.value_as_shape %arg1 : tensor<?xindex> -> !shape.shape
  // CHECK-NEXT: shape.any %arg0, %arg1 : !shape.shape, tensor<?xindex> -> !shape.shape
  // CHECK-NEXT: "shape.debug_print"(%arg2)
  // CHECK-NEXT: shape.reduce(%arg1, %arg3) : tensor<?xindex> -> index {
  // CHECK: shape.reduce(%arg1) : tensor<?xindex> {
  %0 = shape.const_shape [1, 2] : !shape.shape
  %1 = shape.const_shape [] : tensor<0xindex>
  %2 = shape.const_size 3
  %3 = shape.broadcast %s, %t {error = "no"} : !shape.shape, tensor<?xindex> -> !shape.shape
  %4 = shape.meet %n, %i, error = "no" : !shape.size, index -> !shape.size
  %5 = shape.dim %x, %i : tensor<?x2xf32>, index -> index
  %6 = shape.from_extents %n, %i : !shape.size, index
  %7 = "shape.from_extents"() : () -> !shape.shape
  %head, %tail = "shape.split_at"(%s, %i) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
  %8 = shape.with_shape %x, %s : tensor<?x2xf32>, !shape.shape
  %9 = shape.value_of %8 : tensor<?x2xf32>
  %10 = shape.value_as_shape %t : tensor<?xindex> -> !shape.shape
  %11 = shape.any %s, %t : !shape.shape, tensor<?xindex> -> !shape.shape
  %12 = "shape.debug_print"(%n) : (!shape.size) -> !shape.size
  %13 = shape.reduce(%t, %i) : tensor<?xindex> -> index {
  ^bb0(%axis: index, %extent: index, %last: index):
    shape.yield %extent : index
  }
  shape.reduce(%t) : tensor<?xindex> {
  ^bb0(%axis: index, %extent: index):
    shape.yield
  }
  return
}

// CHECK-LABEL: func @witnesses
func.func @witnesses(%p: i1) -> i1 {
  // CHECK-NEXT: %[[W:.*]] = shape.cstr_require %arg0, "must hold"
  // CHECK-NEXT: shape.assuming %[[W]] {
  // CHECK-NEXT: }
  // CHECK-NEXT: shape.assuming %[[W]] -> (i1) {
  // CHECK-NEXT:   shape.assuming_yield %arg0 : i1
  %w = shape.cstr_require %p, "must hold"
  shape.assuming %w {}
  %0 = shape.assuming %w -> i1 {
    shape.assuming_yield %p : i1
  }
  return %0 : i1
}
