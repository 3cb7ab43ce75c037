// The ops of common.mlir, as C++ MLIR prints them in MHLO.
module {
  func.func @elementwise(%arg0: tensor<6xf32>, %arg1: tensor<6xi32>, %arg2: tensor<6xcomplex<f32>>, %arg3: tensor<6xi1>, %arg4: tensor<f32>) {
    %0 = mhlo.add %arg0, %arg0 : tensor<6xf32>
    %1 = mhlo.subtract %arg0, %arg0 : tensor<6xf32>
    %2 = mhlo.multiply %arg0, %arg0 : tensor<6xf32>
    %3 = mhlo.divide %arg0, %arg0 : tensor<6xf32>
    %4 = mhlo.remainder %arg0, %arg0 : tensor<6xf32>
    %5 = mhlo.maximum %arg0, %arg0 : tensor<6xf32>
    %6 = mhlo.minimum %arg0, %arg0 : tensor<6xf32>
    %7 = mhlo.power %arg0, %arg0 : tensor<6xf32>
    %8 = mhlo.atan2 %arg0, %arg0 : tensor<6xf32>
    %9 = mhlo.and %arg1, %arg1 : tensor<6xi32>
    %10 = mhlo.or %arg1, %arg1 : tensor<6xi32>
    %11 = mhlo.xor %arg1, %arg1 : tensor<6xi32>
    %12 = mhlo.shift_left %arg1, %arg1 : tensor<6xi32>
    %13 = mhlo.shift_right_arithmetic %arg1, %arg1 : tensor<6xi32>
    %14 = mhlo.shift_right_logical %arg1, %arg1 : tensor<6xi32>
    %15 = mhlo.not %arg1 : tensor<6xi32>
    %16 = mhlo.popcnt %arg1 : tensor<6xi32>
    %17 = mhlo.count_leading_zeros %arg1 : tensor<6xi32>
    %18 = mhlo.negate %arg0 : tensor<6xf32>
    %19 = mhlo.sign %arg0 : tensor<6xf32>
    %20 = mhlo.ceil %arg0 : tensor<6xf32>
    %21 = mhlo.floor %arg0 : tensor<6xf32>
    %22 = mhlo.round_nearest_afz %arg0 : tensor<6xf32>
    %23 = mhlo.round_nearest_even %arg0 : tensor<6xf32>
    %24 = mhlo.sqrt %arg0 : tensor<6xf32>
    %25 = mhlo.rsqrt %arg0 : tensor<6xf32>
    %26 = mhlo.cbrt %arg0 : tensor<6xf32>
    %27 = mhlo.exponential_minus_one %arg0 : tensor<6xf32>
    %28 = mhlo.log %arg0 : tensor<6xf32>
    %29 = mhlo.log_plus_one %arg0 : tensor<6xf32>
    %30 = mhlo.logistic %arg0 : tensor<6xf32>
    %31 = mhlo.sine %arg0 : tensor<6xf32>
    %32 = mhlo.cosine %arg0 : tensor<6xf32>
    %33 = mhlo.tan %arg0 : tensor<6xf32>
    %34 = mhlo.tanh %arg0 : tensor<6xf32>
    %35 = mhlo.exponential %arg0 {result_accuracy = #mhlo.result_accuracy<ulps = 2, mode = #mhlo.result_accuracy_mode<TOLERANCE>>} : tensor<6xf32>
    %36 = mhlo.abs %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %37 = mhlo.real %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %38 = mhlo.imag %arg2 : (tensor<6xcomplex<f32>>) -> tensor<6xf32>
    %39 = mhlo.complex %arg0, %arg0 : tensor<6xcomplex<f32>>
    %40 = mhlo.is_finite %arg0 : (tensor<6xf32>) -> tensor<6xi1>
    %41 = mhlo.convert %arg0 : (tensor<6xf32>) -> tensor<6xi32>
    %42 = mhlo.reduce_precision %arg0, format = e5m2 : tensor<6xf32>
    %43 = mhlo.compare LE, %arg0, %arg0, TOTALORDER : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
    %44 = mhlo.select %arg3, %arg0, %arg0 : tensor<6xi1>, tensor<6xf32>
    %45 = mhlo.clamp %arg4, %arg0, %arg4 : (tensor<f32>, tensor<6xf32>, tensor<f32>) -> tensor<6xf32>
    return
  }
  func.func @movement(%arg0: tensor<6xf32>, %arg1: tensor<4x6xf32>, %arg2: tensor<i32>, %arg3: tensor<2xf32>, %arg4: tensor<f32>, %arg5: tensor<2xi32>, %arg6: tensor<2x5xf32>) {
    %0 = mhlo.constant dense<[3, 8]> : tensor<2xi32>
    %1 = "mhlo.iota"() <{iota_dimension = 1 : i64}> : () -> tensor<4x6xf32>
    %2 = "mhlo.broadcast"(%arg0) <{broadcast_sizes = dense<4> : tensor<1xi64>}> : (tensor<6xf32>) -> tensor<4x6xf32>
    %3 = "mhlo.broadcast_in_dim"(%arg0) <{broadcast_dimensions = dense<1> : tensor<1xi64>}> : (tensor<6xf32>) -> tensor<4x6xf32>
    %4 = mhlo.reshape %arg1 : (tensor<4x6xf32>) -> tensor<3x8xf32>
    %5 = "mhlo.transpose"(%arg1) <{permutation = dense<[1, 0]> : tensor<2xi64>}> : (tensor<4x6xf32>) -> tensor<6x4xf32>
    %6 = "mhlo.reverse"(%arg1) <{dimensions = dense<1> : tensor<1xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %7 = "mhlo.slice"(%arg1) <{limit_indices = dense<[3, 6]> : tensor<2xi64>, start_indices = dense<[1, 0]> : tensor<2xi64>, strides = dense<[1, 2]> : tensor<2xi64>}> : (tensor<4x6xf32>) -> tensor<2x3xf32>
    %8 = "mhlo.dynamic_slice"(%arg0, %arg2) <{slice_sizes = dense<2> : tensor<1xi64>}> : (tensor<6xf32>, tensor<i32>) -> tensor<2xf32>
    %9 = mhlo.dynamic_update_slice %arg0, %arg3, %arg2 : (tensor<6xf32>, tensor<2xf32>, tensor<i32>) -> tensor<6xf32>
    %10 = "mhlo.pad"(%arg0, %arg4) <{edge_padding_high = dense<-1> : tensor<1xi64>, edge_padding_low = dense<2> : tensor<1xi64>, interior_padding = dense<1> : tensor<1xi64>}> : (tensor<6xf32>, tensor<f32>) -> tensor<12xf32>
    %11 = "mhlo.concatenate"(%arg1, %arg1) <{dimension = 0 : i64}> : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
    %12 = mhlo.bitcast_convert %arg0 : (tensor<6xf32>) -> tensor<6x4xi8>
    %13 = "mhlo.gather"(%arg1, %arg5) <{dimension_numbers = #mhlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = dense<[1, 5]> : tensor<2xi64>}> : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<2x5xf32>
    %14 = "mhlo.scatter"(%arg1, %arg5, %arg6) <{scatter_dimension_numbers = #mhlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%arg7: tensor<f32>, %arg8: tensor<f32>):
      %16 = mhlo.add %arg7, %arg8 : tensor<f32>
      mhlo.return %16 : tensor<f32>
    }) : (tensor<4x6xf32>, tensor<2xi32>, tensor<2x5xf32>) -> tensor<4x6xf32>
    %15 = "mhlo.torch_index_select"(%arg1, %arg5) <{batch_dims = 0 : i64, dim = 1 : i64}> : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<4x2xf32>
    return
  }
  func.func @dynamic(%arg0: tensor<2xi32>, %arg1: tensor<6xf32>, %arg2: tensor<4x6xf32>, %arg3: tensor<f32>, %arg4: tensor<1x4x9xf32>, %arg5: tensor<6x2x3xf32>, %arg6: tensor<1x2xi32>, %arg7: tensor<?x?xf32>, %arg8: tensor<i32>) {
    %0 = "mhlo.dynamic_iota"(%arg0) <{iota_dimension = 1 : i64}> : (tensor<2xi32>) -> tensor<?x?xf32>
    %1 = "mhlo.dynamic_broadcast_in_dim"(%arg1, %arg0) <{broadcast_dimensions = dense<1> : tensor<1xi64>, known_nonexpanding_dimensions = dense<0> : tensor<1xi64>}> : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %2 = mhlo.dynamic_reshape %arg1, %arg0 : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %3 = mhlo.real_dynamic_slice %arg2, %arg0, %arg0, %arg0 : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %4 = mhlo.dynamic_pad %arg2, %arg3, %arg0, %arg0, %arg0 : (tensor<4x6xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %5 = "mhlo.dynamic_gather"(%arg2, %arg0, %arg0) <{dimension_numbers = #mhlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}> : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x?xf32>
    %6 = "mhlo.dynamic_conv"(%arg4, %arg5, %arg6) <{batch_group_count = 1 : i64, dimension_numbers = #mhlo.conv<[b, f, 0]x[o, i, 0]->[b, 0, f]>, feature_group_count = 2 : i64, window_strides = dense<2> : tensor<1xi64>}> : (tensor<1x4x9xf32>, tensor<6x2x3xf32>, tensor<1x2xi32>) -> tensor<1x?x6xf32>
    %7 = "mhlo.get_dimension_size"(%arg7) <{dimension = 1 : i64}> : (tensor<?x?xf32>) -> tensor<i32>
    %8 = "mhlo.set_dimension_size"(%arg1, %arg8) <{dimension = 0 : i64}> : (tensor<6xf32>, tensor<i32>) -> tensor<?xf32, #mhlo.type_extensions<bounds = [6]>>
    return
  }
  func.func @reductions(%arg0: tensor<4x6xf32>, %arg1: tensor<f32>, %arg2: tensor<6xf32>, %arg3: tensor<3xf32>) {
    %0 = mhlo.reduce(%arg0 init: %arg1) applies mhlo.add across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
    %1 = mhlo.reduce(%arg0 init: %arg1) across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
     reducer(%arg4: tensor<f32>, %arg5: tensor<f32>)  {
      %6 = mhlo.subtract %arg4, %arg5 : tensor<f32>
      mhlo.return %6 : tensor<f32>
    }
    %2 = "mhlo.reduce_window"(%arg2, %arg1) <{padding = dense<1> : tensor<1x2xi64>, window_dimensions = dense<3> : tensor<1xi64>, window_strides = dense<2> : tensor<1xi64>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = mhlo.add %arg4, %arg5 : tensor<f32>
      mhlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<f32>) -> tensor<3xf32>
    %3 = "mhlo.select_and_scatter"(%arg2, %arg3, %arg1) <{window_dimensions = dense<2> : tensor<1xi64>, window_strides = dense<2> : tensor<1xi64>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = mhlo.compare GE, %arg4, %arg5 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      mhlo.return %6 : tensor<i1>
    }, {
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = mhlo.add %arg4, %arg5 : tensor<f32>
      mhlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xf32>, tensor<f32>) -> tensor<6xf32>
    %4 = "mhlo.sort"(%arg0) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = mhlo.compare GE, %arg4, %arg5 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      mhlo.return %6 : tensor<i1>
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %5 = "mhlo.map"(%arg2, %arg2) <{dimensions = dense<0> : tensor<1xi64>}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %6 = mhlo.add %arg4, %arg5 : tensor<f32>
      mhlo.return %6 : tensor<f32>
    }) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
    return
  }
  func.func @numerics(%arg0: tensor<4x6xf32>, %arg1: tensor<6xf32>, %arg2: tensor<1x4x9xf32>, %arg3: tensor<6x2x3xf32>, %arg4: tensor<4x4xf32>, %arg5: tensor<6xcomplex<f32>>, %arg6: tensor<f32>, %arg7: tensor<2xi32>, %arg8: tensor<3xui64>) {
    %0 = "mhlo.dot"(%arg0, %arg1) <{precision_config = [#mhlo<precision HIGH>, #mhlo<precision DEFAULT>]}> : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4xf32>
    %1 = "mhlo.dot_general"(%arg0, %arg0) <{algorithm = #mhlo.dot_algorithm<lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>, dot_dimension_numbers = #mhlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>}> : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4xf32>
    %2 = "mhlo.einsum"(%arg0, %arg1) <{einsum_config = "ij,j->i"}> : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4xf32>
    %3 = mhlo.convolution(%arg2, %arg3) dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f], window = {stride = [2], pad = [[2, 0]], reverse = [1]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x4x9xf32>, tensor<6x2x3xf32>) -> tensor<1x5x6xf32>
    %4 = "mhlo.cholesky"(%arg4) <{lower = true}> : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %5 = "mhlo.triangular_solve"(%arg4, %arg0) <{left_side = true, lower = false, transpose_a = #mhlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<4x4xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
    %6 = "mhlo.fft"(%arg1) <{fft_length = dense<6> : tensor<1xi64>, fft_type = #mhlo<fft_type RFFT>}> : (tensor<6xf32>) -> tensor<4xcomplex<f32>>
    %7 = "mhlo.fft"(%arg5) <{fft_length = dense<11> : tensor<1xi64>, fft_type = #mhlo<fft_type IRFFT>}> : (tensor<6xcomplex<f32>>) -> tensor<11xf32>
    %8 = "mhlo.batch_norm_inference"(%arg0, %arg1, %arg1, %arg1, %arg1) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %output, %batch_mean, %batch_var = "mhlo.batch_norm_training"(%arg0, %arg1, %arg1) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>)
    %grad_operand, %grad_scale, %grad_offset = "mhlo.batch_norm_grad"(%arg0, %arg1, %arg1, %arg1, %arg0) <{epsilon = 2.500000e-01 : f32, feature_index = 1 : i64}> : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<4x6xf32>) -> (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>)
    %9 = "mhlo.rng"(%arg6, %arg6, %arg7) <{rng_distribution = #mhlo.rng_distribution<NORMAL>}> : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<?x?xf32>
    %output_state, %output_0 = "mhlo.rng_bit_generator"(%arg8) <{rng_algorithm = #mhlo.rng_algorithm<PHILOX>}> : (tensor<3xui64>) -> (tensor<3xui64>, tensor<5xui32>)
    return
  }
  func.func @processes(%arg0: tensor<4x6xf32>, %arg1: !mhlo.token) {
    %0 = mhlo.replica_id : tensor<ui32>
    %1 = mhlo.partition_id : tensor<ui32>
    %2 = "mhlo.all_gather"(%arg0) <{all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<8x6xf32>
    %3 = "mhlo.all_reduce"(%arg0) <{channel_handle = #mhlo.channel_handle<handle = 7, type = 1>, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %15 = mhlo.add %arg2, %arg3 : tensor<f32>
      mhlo.return %15 : tensor<f32>
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %4 = "mhlo.reduce_scatter"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, scatter_dimension = 1 : i64}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %15 = mhlo.add %arg2, %arg3 : tensor<f32>
      mhlo.return %15 : tensor<f32>
    }) : (tensor<4x6xf32>) -> tensor<4x3xf32>
    %5 = "mhlo.all_to_all"(%arg0) <{concat_dimension = 1 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4x6xf32>) -> tensor<2x12xf32>
    %6 = "mhlo.collective_broadcast"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %7 = "mhlo.collective_permute"(%arg0) <{source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %8 = "mhlo.cross-replica-sum"(%arg0) <{replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %9 = mhlo.create_token : !mhlo.token
    %10 = mhlo.after_all %arg1, %arg1 : !mhlo.token
    %11:2 = "mhlo.infeed"(%arg1) <{infeed_config = "", layout = [[1, 0]]}> : (!mhlo.token) -> (tensor<4x6xf32>, !mhlo.token)
    %12 = "mhlo.outfeed"(%arg0, %arg1) <{outfeed_config = ""}> : (tensor<4x6xf32>, !mhlo.token) -> !mhlo.token
    %13 = "mhlo.send"(%arg0, %arg1) <{channel_handle = #mhlo.channel_handle<handle = 7, type = 2>, is_host_transfer = true}> : (tensor<4x6xf32>, !mhlo.token) -> !mhlo.token
    %14:2 = "mhlo.recv"(%arg1) <{channel_handle = #mhlo.channel_handle<handle = 7, type = 1>}> : (!mhlo.token) -> (tensor<4x6xf32>, !mhlo.token)
    return
  }
  func.func @control(%arg0: tensor<i1>, %arg1: tensor<i32>, %arg2: tensor<6xf32>, %arg3: tensor<f32>, %arg4: tuple<tensor<6xf32>, tensor<f32>>, %arg5: tensor<4x6xf32>) {
    %0 = "mhlo.if"(%arg0) ({
      %8 = "mhlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<6xf32>
      mhlo.return %8 : tensor<6xf32>
    }, {
      %8 = "mhlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<6xf32>
      mhlo.return %8 : tensor<6xf32>
    }) : (tensor<i1>) -> tensor<6xf32>
    %1 = "mhlo.case"(%arg1) ({
      %8 = "mhlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<6xf32>
      mhlo.return %8 : tensor<6xf32>
    }, {
      %8 = "mhlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<6xf32>
      mhlo.return %8 : tensor<6xf32>
    }) : (tensor<i32>) -> tensor<6xf32>
    %2 = mhlo.while(%iterArg = %arg0) : tensor<i1>
    cond {
      mhlo.return %iterArg : tensor<i1>
    } do {
      %8 = mhlo.not %iterArg : tensor<i1>
      mhlo.return %8 : tensor<i1>
    }
    %3:2 = mhlo.optimization_barrier %arg2, %arg3 : tensor<6xf32>, tensor<f32>
    %4 = mhlo.tuple %arg2, %arg3 : tuple<tensor<6xf32>, tensor<f32>>
    %5 = mhlo.get_tuple_element %arg4[1] : (tuple<tensor<6xf32>, tensor<f32>>) -> tensor<f32>
    %6 = mhlo.custom_call @scale(%arg5) {api_version = 4 : i32, backend_config = {by = 2 : i64}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], output_operand_aliases = [#mhlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>], result_layouts = [dense<[1, 0]> : tensor<2xindex>]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %7 = mhlo.composite "nn.gelu" %arg2 {composite_attributes = {exact = true}, decomposition = @gelu} : (tensor<6xf32>) -> tensor<6xf32>
    return
  }
  func.func private @gelu(tensor<6xf32>) -> tensor<6xf32>
}
