// RUN: passctl opt --mhlo-to-linalg-on-tensors --linalg-fuse-elementwise-ops %s | filecheck %s

!v = tensor<4xf32>
!m = tensor<4x4xf32>

// CHECK-LABEL: @diamond
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0, d1)>]
// CHECK-SAME: ins(%arg0 : tensor<4x4xf32>)
// CHECK-DAG: linalg.index 1
// CHECK-DAG: arith.constant 2.0{{.*}} : f32
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @diamond(%x: !m) -> !m {
  %two = stablehlo.constant dense<2.0> : !m
  %rows = stablehlo.iota dim = 0 : !m
  %0 = stablehlo.add %x, %rows : !m
  %1 = stablehlo.multiply %0, %two : !m
  %2 = stablehlo.subtract %1, %0 : !m
  %3 = stablehlo.transpose %2, dims = [1, 0] : (!m) -> !m
  return %3 : !m
}

// The broadcast is absorbed, but would make the exponential run four times as often.
// CHECK-LABEL: @nothing_is_computed_again
// CHECK: %[[E:.+]] = linalg.generic
// CHECK: math.exp
// CHECK: linalg.generic {{.*}} ins(%arg1, %[[E]] :
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @nothing_is_computed_again(%x: !v, %y: !m) -> !m {
  %0 = stablehlo.exponential %x : !v
  %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (!v) -> !m
  %2 = stablehlo.add %y, %1 : !m
  return %2 : !m
}

// CHECK-LABEL: @another_user
// CHECK-COUNT-2: linalg.generic
func.func @another_user(%x: !v) -> (!v, !v) {
  %0 = stablehlo.exponential %x : !v
  %1 = stablehlo.negate %0 : !v
  return %0, %1 : !v, !v
}

// CHECK-LABEL: @into_a_reduction
// CHECK: linalg.generic {{.*}}"reduction"{{.*}} ins(%arg0 :
// CHECK: math.exp
// CHECK-NEXT: arith.addf
func.func @into_a_reduction(%x: !m, %init: tensor<f32>) -> !v {
  %0 = stablehlo.exponential %x : !m
  %1 = stablehlo.reduce(%0 init: %init) applies stablehlo.add across dimensions = [1] : (!m, tensor<f32>) -> !v
  return %1 : !v
}

// Only the broadcast says how long the reduction runs.
// CHECK-LABEL: @the_extent_would_be_lost
// CHECK-COUNT-2: linalg.generic
func.func @the_extent_would_be_lost(%x: !v, %init: tensor<f32>) -> !v {
  %0 = stablehlo.broadcast_in_dim %x, dims = [0] : (!v) -> !m
  %1 = stablehlo.reduce(%0 init: %init) applies stablehlo.add across dimensions = [1] : (!m, tensor<f32>) -> !v
  return %1 : !v
}

// CHECK-LABEL: @not_into_a_contraction
// CHECK-COUNT-2: linalg.generic
func.func @not_into_a_contraction(%x: !m) -> !m {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (!m) -> !m
  %1 = stablehlo.dot %0, %x : (!m, !m) -> !m
  return %1 : !m
}

// CHECK-LABEL: @a_vector_is_taken_whole
// CHECK: linalg.generic {{.*}} ins({{.*}}vector<2xf32>
// CHECK-NOT: linalg.generic
#each = affine_map<(i) -> (i)>
func.func @a_vector_is_taken_whole(%x: !v) -> !v {
  %pair = arith.constant dense<1.0> : vector<2xf32>
  %0 = stablehlo.negate %x : !v
  %1 = linalg.generic {indexing_maps = [#each, affine_map<(i) -> ()>, #each], iterator_types = ["parallel"]}
      ins(%0, %pair : !v, vector<2xf32>) outs(%x : !v) {
  ^bb0(%a: f32, %b: vector<2xf32>, %old: f32):
    %c = builtin.unrealized_conversion_cast %a, %b : f32, vector<2xf32> to f32
    linalg.yield %c : f32
  } -> !v
  return %1 : !v
}
