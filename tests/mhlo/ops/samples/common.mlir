// The ops that StableHLO and MHLO share, as C++ MLIR prints them.
module {
  func.func @elementwise(%arg0: tensor<6xf32>, %arg1: tensor<6xi32>, %arg2: tensor<6xcomplex<f32>>, %arg3: tensor<6xi1>, %arg4: tensor<f32>) {
    %0 = stablehlo.add %arg0, %arg0 : tensor<6xf32>
    %1 = stablehlo.subtract %arg0, %arg0 : tensor<6xf32>
    %2 = stablehlo.multiply %arg0, %arg0 : tensor<6xf32>
    %3 = stablehlo.divide %arg0, %arg0 : tensor<6xf32>
    %4 = stablehlo.remainder %arg0, %arg0 : tensor<6xf32>
    %5 = stablehlo.maximum %arg0, %arg0 : tensor<6xf32>
    %6 = stablehlo.minimum %arg0, %arg0 : tensor<6xf32>
    %7 = stablehlo.power %arg0, %arg0 : tensor<6xf32>
    %8 = stablehlo.atan2 %arg0, %arg0 : tensor<6xf32>
    %9 = stablehlo.and %arg1, %arg1 : tensor<6xi32>
    %10 = stablehlo.or %arg1, %arg1 : tensor<6xi32>
    %11 = stablehlo.xor %arg1, %arg1 : tensor<6xi32>
    %12 = stablehlo.shift_left %arg1, %arg1 : tensor<6xi32>
    %13 = stablehlo.shift_right_arithmetic %arg1, %arg1 : tensor<6xi32>
    %14 = stablehlo.shift_right_logical %arg1, %arg1 : tensor<6xi32>
    %15 = stablehlo.not %arg1 : tensor<6xi32>
    %16 = stablehlo.popcnt %arg1 : tensor<6xi32>
    %17 = stablehlo.count_leading_zeros %arg1 : tensor<6xi32>
    %18 = stablehlo.negate %arg0 : tensor<6xf32>
    %19 = stablehlo.sign %arg0 : tensor<6xf32>
    %20 = stablehlo.ceil %arg0 : tensor<6xf32>
    %21 = stablehlo.floor %arg0 : tensor<6xf32>
    %22 = stablehlo.round_nearest_afz %arg0 : tensor<6xf32>
    %23 = stablehlo.round_nearest_even %arg0 : tensor<6xf32>
    %24 = stablehlo.sqrt %arg0 : tensor<6xf32>
    %25 = stablehlo.rsqrt %arg0 : tensor<6xf32>
    %26 = stablehlo.cbrt %arg0 : tensor<6xf32>
    %27 = stablehlo.exponential_minus_one %arg0 : tensor<6xf32>
    %28 = stablehlo.log %arg0 : tensor<6xf32>
    %29 = stablehlo.log_plus_one %arg0 : tensor<6xf32>
    %30 = stablehlo.logistic %arg0 : tensor<6xf32>
    %31 = stablehlo.sine %arg0 : tensor<6xf32>
    %32 = stablehlo.cosine %arg0 : tensor<6xf32>
    %33 = stablehlo.tan %arg0 : tensor<6xf32>
    %34 = stablehlo.tanh %arg0 : tensor<6xf32>
    %35 = stablehlo.exponential %arg0 {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<6xf32>
    %36 = stablehlo.abs %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %37 = stablehlo.real %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %38 = stablehlo.imag %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %39 = stablehlo.complex %arg0, %arg0 : tensor<6xcomplex<f32>>
    %40 = stablehlo.is_finite %arg0 : (tensor<6xf32>) -> tensor<6xi1>
    %41 = stablehlo.convert %arg0 : (tensor<6xf32>) -> tensor<6xi32>
    %42 = stablehlo.reduce_precision %arg0, format = e5m2 : tensor<6xf32>
    %43 = stablehlo.compare LE, %arg0, %arg0, TOTALORDER : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
    %44 = stablehlo.select %arg3, %arg0, %arg0 : tensor<6xi1>, tensor<6xf32>
    %45 = stablehlo.clamp %arg4, %arg0, %arg4 : (tensor<f32>, tensor<6xf32>, tensor<f32>) -> tensor<6xf32>
    return
  }
  func.func @movement(%arg0: tensor<6xf32>, %arg1: tensor<4x6xf32>, %arg2: tensor<i32>, %arg3: tensor<2xf32>, %arg4: tensor<f32>, %arg5: tensor<2xi32>, %arg6: tensor<2x5xf32>) {
    %c = stablehlo.constant dense<[3, 8]> : tensor<2xi32>
    %0 = stablehlo.iota dim = 1 : tensor<4x6xf32>
    %1 = stablehlo.broadcast %arg0, sizes = [4] : (tensor<6xf32>) -> tensor<4x6xf32>
    %2 = stablehlo.broadcast_in_dim %arg0, dims = [1] : (tensor<6xf32>) -> tensor<4x6xf32>
    %3 = stablehlo.reshape %arg1 : (tensor<4x6xf32>) -> tensor<3x8xf32>
    %4 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
    %5 = stablehlo.reverse %arg1, dims = [1] : tensor<4x6xf32>
    %6 = stablehlo.slice %arg1 [1:3, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
    %7 = stablehlo.dynamic_slice %arg0, %arg2, sizes = [2] : (tensor<6xf32>, tensor<i32>) -> tensor<2xf32>
    %8 = stablehlo.dynamic_update_slice %arg0, %arg3, %arg2 : (tensor<6xf32>, tensor<2xf32>, tensor<i32>) -> tensor<6xf32>
    %9 = stablehlo.pad %arg0, %arg4, low = [2], high = [-1], interior = [1] : (tensor<6xf32>, tensor<f32>) -> tensor<12xf32>
    %10 = stablehlo.concatenate %arg1, %arg1, dim = 0 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
    %11 = stablehlo.bitcast_convert %arg0 : (tensor<6xf32>) -> tensor<6x4xi8>
    %12 = "stablehlo.gather"(%arg1, %arg5) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 5>}> : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<2x5xf32>
    %13 = "stablehlo.scatter"(%arg1, %arg5, %arg6) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%arg7: tensor<f32>, %arg8: tensor<f32>):
      %15 = stablehlo.add %arg7, %arg8 : tensor<f32>
      stablehlo.return %15 : tensor<f32>
    }) : (tensor<4x6xf32>, tensor<2xi32>, tensor<2x5xf32>) -> tensor<4x6xf32>
    %14 = "stablehlo.torch_index_select"(%arg1, %arg5) <{batch_dims = 0 : i64, dim = 1 : i64}> : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<4x2xf32>
    return
  }
  func.func @dynamic(%arg0: tensor<2xi32>, %arg1: tensor<6xf32>, %arg2: tensor<4x6xf32>, %arg3: tensor<f32>, %arg4: tensor<1x4x9xf32>, %arg5: tensor<6x2x3xf32>, %arg6: tensor<1x2xi32>, %arg7: tensor<?x?xf32>, %arg8: tensor<i32>) {
    %0 = stablehlo.dynamic_iota %arg0, dim = 1 : (tensor<2xi32>) -> tensor<?x?xf32>
    %1 = stablehlo.dynamic_broadcast_in_dim %arg1, %arg0, dims = [1] {known_nonexpanding_dimensions = array<i64: 0>} : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %2 = stablehlo.dynamic_reshape %arg1, %arg0 : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %3 = stablehlo.real_dynamic_slice %arg2, %arg0, %arg0, %arg0 : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %4 = stablehlo.dynamic_pad %arg2, %arg3, %arg0, %arg0, %arg0 : (tensor<4x6xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %5 = "stablehlo.dynamic_gather"(%arg2, %arg0, %arg0) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}> : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x?xf32>
    %6 = "stablehlo.dynamic_conv"(%arg4, %arg5, %arg6) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, 0, f]>, feature_group_count = 2 : i64, window_strides = array<i64: 2>}> : (tensor<1x4x9xf32>, tensor<6x2x3xf32>, tensor<1x2xi32>) -> tensor<1x?x6xf32>
    %7 = stablehlo.get_dimension_size %arg7, dim = 1 : (tensor<?x?xf32>) -> tensor<i32>
    %8 = stablehlo.set_dimension_size %arg1, %arg8, dim = 0 : (tensor<6xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<6>>
    return
  }
  func.func @reductions(%arg0: tensor<4x6xf32>, %arg1: tensor<f32>, %arg2: tensor<6xf32>, %arg3: tensor<3xf32>) {
    %0 = stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.add across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
    %1 = stablehlo.reduce(%arg0 init: %arg1) across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
     reducer(%arg4: tensor<f32>, %arg5: tensor<f32>)  {
      %6 = stablehlo.subtract %arg4, %arg5 : tensor<f32>
      stablehlo.return %6 : tensor<f32>
    }
    %2 = "stablehlo.reduce_window"(%arg2, %arg1) <{padding = dense<1> : tensor<1x2xi64>, window_dimensions = array<i64: 3>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = stablehlo.add %arg4, %arg5 : tensor<f32>
      stablehlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<f32>) -> tensor<3xf32>
    %3 = "stablehlo.select_and_scatter"(%arg2, %arg3, %arg1) <{window_dimensions = array<i64: 2>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = stablehlo.compare GE, %arg4, %arg5 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    }, {
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = stablehlo.add %arg4, %arg5 : tensor<f32>
      stablehlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xf32>, tensor<f32>) -> tensor<6xf32>
    %4 = "stablehlo.sort"(%arg0) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = stablehlo.compare GE, %arg4, %arg5 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %5 = "stablehlo.map"(%arg2, %arg2) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = stablehlo.add %arg4, %arg5 : tensor<f32>
      stablehlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
    return
  }
  func.func @numerics(%arg0: tensor<4x6xf32>, %arg1: tensor<6xf32>, %arg2: tensor<1x4x9xf32>, %arg3: tensor<6x2x3xf32>, %arg4: tensor<4x4xf32>, %arg5: tensor<6xcomplex<f32>>, %arg6: tensor<f32>, %arg7: tensor<2xi32>, %arg8: tensor<3xui64>) {
    %0 = stablehlo.dot %arg0, %arg1, precision = [HIGH, DEFAULT] : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4xf32>
    %1 = stablehlo.dot_general %arg0, %arg0, batching_dims = [0] x [0], contracting_dims = [1] x [1], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4xf32>
    %2 = stablehlo.einsum %arg0, %arg1, config = "ij,j->i" : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4xf32>
    %3 = stablehlo.convolution(%arg2, %arg3) dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f], window = {stride = [2], pad = [[2, 0]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x4x9xf32>, tensor<6x2x3xf32>) -> tensor<1x5x6xf32>
    %4 = stablehlo.cholesky %arg4, lower = true : tensor<4x4xf32>
    %5 = "stablehlo.triangular_solve"(%arg4, %arg0) <{left_side = true, lower = false, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<4x4xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
    %6 = stablehlo.fft %arg1, type = RFFT, length = [6] : (tensor<6xf32>) -> tensor<4xcomplex<f32>>
    %7 = stablehlo.fft %arg5, type = IRFFT, length = [11] : (tensor<6xcomplex<f32>>) -> tensor<11xf32>
    %8 = "stablehlo.batch_norm_inference"(%arg0, %arg1, %arg1, %arg1, %arg1) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %output, %batch_mean, %batch_var = "stablehlo.batch_norm_training"(%arg0, %arg1, %arg1) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>)
    %grad_operand, %grad_scale, %grad_offset = "stablehlo.batch_norm_grad"(%arg0, %arg1, %arg1, %arg1, %arg0) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<4x6xf32>) -> (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>)
    %9 = stablehlo.rng %arg6, %arg6, %arg7, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<?x?xf32>
    %output_state, %output_0 = stablehlo.rng_bit_generator %arg8, algorithm = PHILOX : (tensor<3xui64>) -> (tensor<3xui64>, tensor<5xui32>)
    return
  }
  func.func @processes(%arg0: tensor<4x6xf32>, %arg1: !stablehlo.token) {
    %0 = stablehlo.replica_id : tensor<ui32>
    %1 = stablehlo.partition_id : tensor<ui32>
    %2 = "stablehlo.all_gather"(%arg0) <{all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<8x6xf32>
    %3 = "stablehlo.all_reduce"(%arg0) <{channel_handle = #stablehlo.channel_handle<handle = 7, type = 1>, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %15 = stablehlo.add %arg2, %arg3 : tensor<f32>
      stablehlo.return %15 : tensor<f32>
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %4 = "stablehlo.reduce_scatter"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, scatter_dimension = 1 : i64}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %15 = stablehlo.add %arg2, %arg3 : tensor<f32>
      stablehlo.return %15 : tensor<f32>
    }) : (tensor<4x6xf32>) -> tensor<4x3xf32>
    %5 = "stablehlo.all_to_all"(%arg0) <{concat_dimension = 1 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4x6xf32>) -> tensor<2x12xf32>
    %6 = "stablehlo.collective_broadcast"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %7 = "stablehlo.collective_permute"(%arg0) <{source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %8 = "stablehlo.cross-replica-sum"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %9 = stablehlo.create_token : !stablehlo.token
    %10 = stablehlo.after_all %arg1, %arg1 : !stablehlo.token
    %11:2 = "stablehlo.infeed"(%arg1) <{infeed_config = "", layout = [[1, 0]]}> : (!stablehlo.token) -> (tensor<4x6xf32>, !stablehlo.token)
    %12 = "stablehlo.outfeed"(%arg0, %arg1) <{outfeed_config = ""}> : (tensor<4x6xf32>, !stablehlo.token) -> !stablehlo.token
    %13 = "stablehlo.send"(%arg0, %arg1) <{channel_handle = #stablehlo.channel_handle<handle = 7, type = 2>, is_host_transfer = true}> : (tensor<4x6xf32>, !stablehlo.token) -> !stablehlo.token
    %14:2 = "stablehlo.recv"(%arg1) <{channel_handle = #stablehlo.channel_handle<handle = 7, type = 1>}> : (!stablehlo.token) -> (tensor<4x6xf32>, !stablehlo.token)
    return
  }
  func.func @control(%arg0: tensor<i1>, %arg1: tensor<i32>, %arg2: tensor<6xf32>, %arg3: tensor<f32>, %arg4: tuple<tensor<6xf32>, tensor<f32>>, %arg5: tensor<4x6xf32>) {
    %0 = "stablehlo.if"(%arg0) ({
      %8 = stablehlo.iota dim = 0 : tensor<6xf32>
      stablehlo.return %8 : tensor<6xf32>
    }, {
      %8 = stablehlo.iota dim = 0 : tensor<6xf32>
      stablehlo.return %8 : tensor<6xf32>
    }) : (tensor<i1>) -> tensor<6xf32>
    %1 = "stablehlo.case"(%arg1) ({
      %8 = stablehlo.iota dim = 0 : tensor<6xf32>
      stablehlo.return %8 : tensor<6xf32>
    }, {
      %8 = stablehlo.iota dim = 0 : tensor<6xf32>
      stablehlo.return %8 : tensor<6xf32>
    }) : (tensor<i32>) -> tensor<6xf32>
    %2 = stablehlo.while(%iterArg = %arg0) : tensor<i1>
    cond {
      stablehlo.return %iterArg : tensor<i1>
    } do {
      %8 = stablehlo.not %iterArg : tensor<i1>
      stablehlo.return %8 : tensor<i1>
    }
    %3:2 = stablehlo.optimization_barrier %arg2, %arg3 : tensor<6xf32>, tensor<f32>
    %4 = stablehlo.tuple %arg2, %arg3 : tuple<tensor<6xf32>, tensor<f32>>
    %5 = stablehlo.get_tuple_element %arg4[1] : (tuple<tensor<6xf32>, tensor<f32>>) -> tensor<f32>
    %6 = stablehlo.custom_call @scale(%arg5) {api_version = 4 : i32, backend_config = {by = 2 : i64}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>], result_layouts = [dense<[1, 0]> : tensor<2xindex>]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %7 = stablehlo.composite "nn.gelu" %arg2 {composite_attributes = {exact = true}, decomposition = @gelu} : (tensor<6xf32>) -> tensor<6xf32>
    return
  }
  func.func private @gelu(tensor<6xf32>) -> tensor<6xf32>
}
