// RUN: passctl opt --canonicalize %s | filecheck %s
// Dynamic ops whose positions or extents are known.

// CHECK-LABEL: @clamped_start(
// CHECK-NEXT: %0 = stablehlo.slice %arg0 [6:8, 0:3]
// CHECK-NEXT: return %0
func.func @clamped_start(%x: tensor<8x3xf32>, %j: tensor<i32>) -> tensor<2x3xf32> {
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %0 = stablehlo.dynamic_slice %x, %nine, %j, sizes = [2, 3] : (tensor<8x3xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// Clamping needs the extent.
// CHECK-LABEL: @unknown_extent(
// CHECK-NEXT: %0 = stablehlo.constant dense<9> : tensor<i32>
// CHECK-NEXT: %1 = stablehlo.dynamic_slice %arg0, %0, sizes = [2]
// CHECK-NEXT: return %1
func.func @unknown_extent(%x: tensor<?xf32>) -> tensor<2xf32> {
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %0 = stablehlo.dynamic_slice %x, %nine, sizes = [2] : (tensor<?xf32>, tensor<i32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @reads_and_writes(
// CHECK-NEXT: return %arg2, %arg1
func.func @reads_and_writes(%x: tensor<8xf32>, %y: tensor<8xf32>, %u: tensor<2xf32>, %i: tensor<i32>) -> (tensor<2xf32>, tensor<8xf32>) {
  %0 = stablehlo.dynamic_update_slice %x, %u, %i : (tensor<8xf32>, tensor<2xf32>, tensor<i32>) -> tensor<8xf32>
  %1 = stablehlo.dynamic_slice %0, %i, sizes = [2] : (tensor<8xf32>, tensor<i32>) -> tensor<2xf32>
  %2 = stablehlo.dynamic_slice %y, %i, sizes = [2] : (tensor<8xf32>, tensor<i32>) -> tensor<2xf32>
  %3 = stablehlo.dynamic_update_slice %y, %2, %i : (tensor<8xf32>, tensor<2xf32>, tensor<i32>) -> tensor<8xf32>
  %4 = stablehlo.dynamic_update_slice %x, %3, %i : (tensor<8xf32>, tensor<8xf32>, tensor<i32>) -> tensor<8xf32>
  return %1, %4 : tensor<2xf32>, tensor<8xf32>
}

// CHECK-LABEL: @position_embedding(
// CHECK-NEXT: %0 = stablehlo.slice %arg0 [0:5, 0:3]
// CHECK-NEXT: return %0
func.func @position_embedding(%table: tensor<8x3xf32>) -> tensor<5x3xf32> {
  %sizes = stablehlo.constant dense<[1, 3]> : tensor<2xi32>
  %0 = stablehlo.iota dim = 0 : tensor<5x1xi32>
  %1 = "stablehlo.dynamic_gather"(%table, %0, %sizes) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<8x3xf32>, tensor<5x1xi32>, tensor<2xi32>) -> tensor<5x3xf32>
  return %1 : tensor<5x3xf32>
}

// CHECK-LABEL: @scatter_everywhere(
// CHECK-NEXT: %0 = stablehlo.subtract %arg0, %arg1
// CHECK-NEXT: return %0
func.func @scatter_everywhere(%x: tensor<3xf32>, %u: tensor<3xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<1xi32>
  %0 = "stablehlo.scatter"(%x, %zero, %u) ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.subtract %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], scatter_dims_to_operand_dims = [0]>} : (tensor<3xf32>, tensor<1xi32>, tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @scatter_nothing(
// CHECK-NEXT: return %arg0
func.func @scatter_nothing(%x: tensor<3xf32>, %i: tensor<0x1xi32>, %u: tensor<0xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.scatter"(%x, %i, %u) ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<3xf32>, tensor<0x1xi32>, tensor<0xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @constant_shapes(
// CHECK-NEXT: %0 = stablehlo.broadcast_in_dim %arg0, dims = [1]
// CHECK-NEXT: %1 = stablehlo.iota dim = 0
// CHECK-NEXT: %2 = stablehlo.multiply %0, %1
// CHECK-NEXT: %3 = stablehlo.reshape %2
// CHECK-NEXT: return %3
func.func @constant_shapes(%x: tensor<3xf32>) -> tensor<6xf32> {
  %shape = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
  %flat = stablehlo.constant dense<6> : tensor<1xi32>
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [1] : (tensor<3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<2xi32>) -> tensor<?x?xf32>
  %2 = stablehlo.multiply %0, %1 : tensor<?x?xf32>
  %3 = stablehlo.dynamic_reshape %2, %flat : (tensor<?x?xf32>, tensor<1xi32>) -> tensor<6xf32>
  return %3 : tensor<6xf32>
}

// CHECK-LABEL: @constant_ranges(
// CHECK-NEXT: %0 = stablehlo.slice %arg0 [1:5]
// CHECK-NEXT: %1 = stablehlo.pad %0, %arg1, low = [1], high = [5], interior = [1]
// CHECK-NEXT: return %1
func.func @constant_ranges(%x: tensor<8xf32>, %fill: tensor<f32>) -> tensor<13xf32> {
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %five = stablehlo.constant dense<5> : tensor<1xi32>
  %0 = stablehlo.real_dynamic_slice %x, %one, %five, %one : (tensor<8xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xf32>
  %1 = stablehlo.dynamic_pad %0, %fill, %one, %five, %one : (tensor<4xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<13xf32>
  return %1 : tensor<13xf32>
}

// CHECK-LABEL: @constant_slice_extents(
// CHECK-NEXT: %0 = stablehlo.reshape %arg1
// CHECK-NEXT: %1 = stablehlo.dynamic_slice %arg0, %0, sizes = [4]
// CHECK-NEXT: return %1
func.func @constant_slice_extents(%x: tensor<8xf32>, %start: tensor<1xi32>) -> tensor<4xf32> {
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %four = stablehlo.constant dense<4> : tensor<1xi32>
  %limit = stablehlo.add %start, %four : tensor<1xi32>
  %0 = stablehlo.real_dynamic_slice %x, %start, %limit, %one : (tensor<8xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @constant_padding(
// CHECK-NEXT: %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = {{\[\[}}1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
// CHECK-NEXT: return %0
func.func @constant_padding(%x: tensor<1x4x1xf32>, %w: tensor<3x1x1xf32>) -> tensor<1x4x1xf32> {
  %one = stablehlo.constant dense<1> : tensor<1x2xi32>
  %0 = "stablehlo.dynamic_conv"(%x, %w, %one) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x1xf32>, tensor<3x1x1xf32>, tensor<1x2xi32>) -> tensor<1x4x1xf32>
  return %0 : tensor<1x4x1xf32>
}

// CHECK-LABEL: @dynamic_chains(
// CHECK-NEXT: %0 = stablehlo.dynamic_reshape %arg0, %arg1
// CHECK-NEXT: %1 = stablehlo.abs %0
// CHECK-NEXT: %2 = stablehlo.dynamic_broadcast_in_dim %arg0, %arg2, dims = [1]
// CHECK-NEXT: return %1, %2
func.func @dynamic_chains(%x: tensor<?xf32>, %s: tensor<2xi32>, %t: tensor<2xi32>) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %0 = stablehlo.dynamic_reshape %x, %t : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = stablehlo.dynamic_reshape %0, %s : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %2 = stablehlo.abs %1 : tensor<?x?xf32>
  %3 = stablehlo.dynamic_reshape %2, %s : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %4 = stablehlo.dynamic_broadcast_in_dim %x, %s, dims = [0] : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %5 = stablehlo.dynamic_broadcast_in_dim %4, %t, dims = [1, 0] : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %3, %5 : tensor<?x?xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @extents(
// CHECK-NEXT: %0 = stablehlo.constant dense<3> : tensor<i32>
// CHECK-NEXT: %1 = stablehlo.get_dimension_size %arg0, dim = 0
// CHECK-NEXT: return %0, %1
func.func @extents(%x: tensor<?x3xf32>) -> (tensor<i32>, tensor<i32>) {
  %0 = stablehlo.get_dimension_size %x, dim = 1 : (tensor<?x3xf32>) -> tensor<i32>
  %1 = stablehlo.set_dimension_size %x, %0, dim = 1 : (tensor<?x3xf32>, tensor<i32>) -> tensor<?x3xf32>
  %2 = stablehlo.get_dimension_size %1, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  return %0, %2 : tensor<i32>, tensor<i32>
}
