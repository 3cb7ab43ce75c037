// RUN: passctl opt %S/../src/passctl_fused/examples/exported.mlir --to-fused --check | filecheck %s
// RUN: passctl opt %S/../src/passctl_fused/examples/ops.mlir --fused-lower --check | filecheck %s --check-prefix=LOWERED

// CHECK:      @main
// CHECK-NEXT: %0 = fused.pack %arg1, %arg2 : !fused.affine<8, f32>
// CHECK-NEXT: %1 = fused.layer_norm %arg0, %0, #fused.norm<1, {{.*}}> : tensor<?x8xf32>
// CHECK-NEXT: %2 = fused.softmax %1 along 1 : tensor<?x8xf32>
// CHECK-NEXT: return %2

// LOWERED-NOT: fused
// LOWERED:     func.func private @normalize(%arg0: tensor<4x6xbf16>, %arg1: tensor<8xbf16>)
// LOWERED-NOT: fused
