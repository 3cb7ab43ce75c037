// Every CHLO op, as C++ MLIR prints it.
module {
  func.func @chlo(%arg0: tensor<4x6xf32>, %arg1: tensor<6xf32>, %arg2: tensor<2x6x3xf32>, %arg3: tensor<2xi32>, %arg4: tensor<6xi32>, %arg5: tensor<6xcomplex<f32>>, %arg6: tensor<i32>, %arg7: tensor<4xf32>, %arg8: tensor<f32>, %arg9: tensor<6xi1>) {
    %0:2 = chlo.scan(%arg0) inits (%arg1) dimension=0  attributes {is_reverse = true} {
    ^bb0(%input: tensor<6xf32>, %carry: tensor<6xf32>):
      stablehlo.return %carry, %input : tensor<6xf32>, tensor<6xf32>
    } : (tensor<4x6xf32>, tensor<6xf32>) -> (tensor<4x6xf32>, tensor<6xf32>)
    %1 = "chlo.ragged_dot"(%arg0, %arg2, %arg3) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<4x6xf32>, tensor<2x6x3xf32>, tensor<2xi32>) -> tensor<4x3xf32>
    %2 = chlo.mulhi %arg4, %arg4 : tensor<6xi32>, tensor<6xi32> -> tensor<6xi32>
    %3 = chlo.acos %arg1 : tensor<6xf32> -> tensor<6xf32>
    %4 = chlo.acosh %arg1 : tensor<6xf32> -> tensor<6xf32>
    %5 = chlo.asin %arg1 : tensor<6xf32> -> tensor<6xf32>
    %6 = chlo.asinh %arg1 : tensor<6xf32> -> tensor<6xf32>
    %7 = chlo.atanh %arg1 : tensor<6xf32> -> tensor<6xf32>
    %8 = chlo.cosh %arg1 : tensor<6xf32> -> tensor<6xf32>
    %9 = chlo.sinh %arg1 : tensor<6xf32> -> tensor<6xf32>
    %10 = chlo.erf %arg1 : tensor<6xf32> -> tensor<6xf32>
    %11 = chlo.atan %arg1 : tensor<6xf32> -> tensor<6xf32>
    %12 = chlo.tan %arg1 : tensor<6xf32> -> tensor<6xf32>
    %13 = chlo.square %arg1 : tensor<6xf32> -> tensor<6xf32>
    %14 = chlo.erfc %arg1 : tensor<6xf32> -> tensor<6xf32>
    %15 = chlo.erf_inv %arg1 : tensor<6xf32> -> tensor<6xf32>
    %16 = chlo.lgamma %arg1 : tensor<6xf32> -> tensor<6xf32>
    %17 = chlo.digamma %arg1 : tensor<6xf32> -> tensor<6xf32>
    %18 = chlo.bessel_i1e %arg1 : tensor<6xf32> -> tensor<6xf32>
    %19 = chlo.conj %arg5 : tensor<6xcomplex<f32>> -> tensor<6xcomplex<f32>>
    %20 = chlo._asin_acos_kernel %arg5 : tensor<6xcomplex<f32>> -> tensor<6xcomplex<f32>>
    %21 = chlo.is_inf %arg1 : tensor<6xf32> -> tensor<6xi1>
    %22 = chlo.is_pos_inf %arg1 : tensor<6xf32> -> tensor<6xi1>
    %23 = chlo.is_neg_inf %arg1 : tensor<6xf32> -> tensor<6xi1>
    %24 = chlo.next_after %arg1, %arg1 : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
    %25 = chlo.polygamma %arg1, %arg1 : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
    %26 = chlo.zeta %arg1, %arg1 : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
    %27 = chlo.broadcast_subtract %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %28 = chlo.broadcast_multiply %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %29 = chlo.broadcast_divide %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %30 = chlo.broadcast_remainder %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %31 = chlo.broadcast_maximum %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %32 = chlo.broadcast_minimum %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %33 = chlo.broadcast_power %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %34 = chlo.broadcast_atan2 %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %35 = chlo.broadcast_next_after %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %36 = chlo.broadcast_polygamma %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %37 = chlo.broadcast_zeta %arg0, %arg1 : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
    %38 = chlo.broadcast_and %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %39 = chlo.broadcast_or %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %40 = chlo.broadcast_xor %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %41 = chlo.broadcast_shift_left %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %42 = chlo.broadcast_shift_right_arithmetic %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %43 = chlo.broadcast_shift_right_logical %arg4, %arg6 : (tensor<6xi32>, tensor<i32>) -> tensor<6xi32>
    %44 = chlo.broadcast_add %arg0, %arg7 {broadcast_dimensions = array<i64: 0>} : (tensor<4x6xf32>, tensor<4xf32>) -> tensor<4x6xf32>
    %45 = chlo.broadcast_complex %arg8, %arg1 : (tensor<f32>, tensor<6xf32>) -> tensor<6xcomplex<f32>>
    %46 = chlo.broadcast_compare %arg8, %arg1 {comparison_direction = #chlo<comparison_direction NE>} : (tensor<f32>, tensor<6xf32>) -> tensor<6xi1>
    %47 = chlo.broadcast_select %arg9, %arg8, %arg0 : (tensor<6xi1>, tensor<f32>, tensor<4x6xf32>) -> tensor<4x6xf32>
    %48 = chlo.constant dense<5.000000e-01> : tensor<6xf32>
    %49 = "chlo.constant_like"(%arg1) <{value = 3 : i32}> : (tensor<6xf32>) -> tensor<6xi32>
    %50 = "chlo.constant_like"(%arg1) <{value = #complex.number<:f32 1.000000e+00, 2.000000e+00> : complex<f32>}> : (tensor<6xf32>) -> tensor<6xcomplex<f32>>
    %values, %indices = chlo.top_k(%arg0, k = 2) : tensor<4x6xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
    return
  }
}
