// RUN: passctl opt --split-input-file --stablehlo-refine-arguments='types=tensor<3xf32>,tensor<i1>' --stablehlo-refine-shapes %s | filecheck %s

!V = tensor<?xf32>

// CHECK-LABEL: func @main
// CHECK-SAME: (%arg0: tensor<3xf32>, %arg1: tensor<i1>) -> tensor<12xf32>
// CHECK-NEXT: call @double(%arg0) : (tensor<3xf32>) -> tensor<6xf32>
// CHECK-NEXT: call @double_1(%0) : (tensor<6xf32>) -> tensor<12xf32>
// CHECK-NOT: ?
func.func @main(%x: !V, %p: tensor<i1>) -> !V {
  %0 = call @double(%x) : (!V) -> !V
  %1 = call @double(%0) : (!V) -> !V
  return %1 : !V
}
func.func private @double(%x: !V) -> !V {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (!V, !V) -> !V
  return %0 : !V
}

// -----

!V = tensor<?xf32>

// Only the value that keeps its shape becomes static.
// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> (tensor<3xf32>, tensor<?xf32>)
// CHECK: stablehlo.while({{.*}}) : tensor<3xf32>, tensor<?xf32>
func.func @main(%x: !V, %p: tensor<i1>) -> (!V, !V) {
  %0:2 = stablehlo.while(%same = %x, %grown = %x) : !V, !V
  cond {
    stablehlo.return %p : tensor<i1>
  } do {
    %1 = stablehlo.negate %same : !V
    %2 = stablehlo.concatenate %grown, %same, dim = 0 : (!V, !V) -> !V
    stablehlo.return %1, %2 : !V, !V
  }
  return %0#0, %0#1 : !V, !V
}

// -----

!V = tensor<?xf32>

// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> (tensor<3xf32>, tensor<?xf32>)
func.func @main(%x: !V, %p: tensor<i1>) -> (!V, !V) {
  %0:2 = "stablehlo.if"(%p) ({
    stablehlo.return %x, %x : !V, !V
  }, {
    %1 = stablehlo.abs %x : !V
    %2 = stablehlo.concatenate %x, %x, dim = 0 : (!V, !V) -> !V
    stablehlo.return %1, %2 : !V, !V
  }) : (tensor<i1>) -> (!V, !V)
  return %0#0, %0#1 : !V, !V
}

// -----

!V = tensor<?xf32>

// A recursive call, and a function without a body, keep their types.
// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> tensor<?xf32>
// CHECK: func private @grow(%arg0: tensor<?xf32>) -> tensor<?xf32>
// CHECK: func private @grow_1(%arg0: tensor<3xf32>) -> tensor<?xf32>
// CHECK: func private @outside(tensor<?xf32>) -> tensor<?xf32>
func.func @main(%x: !V, %p: tensor<i1>) -> !V {
  %0 = call @grow(%x) : (!V) -> !V
  return %0 : !V
}
func.func private @grow(%x: !V) -> !V {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (!V, !V) -> !V
  %1 = call @outside(%0) : (!V) -> !V
  %2 = call @grow(%0) : (!V) -> !V
  return %2 : !V
}
func.func private @outside(!V) -> !V

// -----

!U = tensor<*xf32>

// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> tensor<3xf32>
// CHECK-NOT: *
// CHECK: mhlo.composite "my.negate" {{.*}} : (tensor<3xf32>) -> tensor<3xf32>
// CHECK-NOT: *
func.func @main(%x: !U, %p: tensor<i1>) -> !U {
  %t = mhlo.tuple %x, %p : tuple<!U, tensor<i1>>
  %0 = mhlo.get_tuple_element %t[0] : (tuple<!U, tensor<i1>>) -> !U
  %1 = mhlo.composite "my.negate" %0 {decomposition = @negate} : (!U) -> !U
  return %1 : !U
}
func.func private @negate(%x: !U) -> !U {
  %0 = mhlo.negate %x : !U
  return %0 : !U
}

// -----

!V = tensor<?xf32>

// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> tensor<3xf32>
// CHECK-NOT: ?
// CHECK: scf.for {{.*}} -> (tensor<3xf32>)
// CHECK-NEXT: arith.addf {{.*}} : tensor<3xf32>
func.func @main(%x: !V, %p: tensor<i1>) -> !V {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = tensor.dim %x, %zero : !V
  %f = arith.constant 1.0 : f32
  %ones = tensor.splat %f[%n] : !V
  %0 = scf.for %i = %zero to %n step %one iter_args(%sum = %ones) -> (!V) {
    %1 = arith.addf %sum, %x : !V
    scf.yield %1 : !V
  }
  return %0 : !V
}

// -----

!V = tensor<?xf32>

// CHECK-LABEL: func @main
// CHECK-SAME: ({{.*}}) -> tensor<3xf32>
// CHECK-NEXT: stablehlo.custom_call @mine(%arg0) : (tensor<3xf32>) -> tensor<3xf32>
// CHECK-NEXT: return
func.func @main(%x: !V, %p: tensor<i1>) -> !V {
  %s = shape.shape_of %x : !V -> tensor<1xindex>
  %ok = shape.cstr_eq %s, %s : tensor<1xindex>, tensor<1xindex>
  %0 = shape.assuming %ok -> (!V) {
    %e = arith.index_cast %s : tensor<1xindex> to tensor<1xi32>
    %1 = stablehlo.custom_call @mine(%x, %e) {indices_of_shape_operands = dense<1> : tensor<1xi64>} : (!V, tensor<1xi32>) -> !V
    shape.assuming_yield %1 : !V
  }
  return %0 : !V
}

// -----

!Bounded = tensor<?xf32, #stablehlo.bounds<3>>

// CHECK-LABEL: func @main
// CHECK-NEXT: stablehlo.slice %arg0 [0:2] : (tensor<3xf32>) -> tensor<2xf32>
// CHECK-NEXT: return
func.func @main(%x: tensor<3xf32>, %p: tensor<i1>) -> !Bounded {
  %two = stablehlo.constant dense<2> : tensor<i32>
  %0 = stablehlo.set_dimension_size %x, %two, dim = 0 : (tensor<3xf32>, tensor<i32>) -> !Bounded
  return %0 : !Bounded
}
