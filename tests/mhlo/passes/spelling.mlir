// RUN: passctl opt --stablehlo-legalize-to-hlo %s | filecheck %s --check-prefix=MHLO
// RUN: passctl opt --hlo-legalize-to-stablehlo %s | filecheck %s --check-prefix=STABLE

// MHLO-NOT: stablehlo
// MHLO: func @types(%arg0: tuple<!mhlo.token>, %arg1: tensor<?x2xf32, #mhlo.type_extensions<bounds = [8, ?]>>)
// MHLO: permutation = dense<[1, 0]> : tensor<2xi64>
// MHLO: #mhlo<precision HIGH>
// MHLO: chlo.erf
// MHLO-NOT: stablehlo
// STABLE-NOT: mhlo
// STABLE: func @types(%arg0: tuple<!stablehlo.token>, %arg1: tensor<?x2xf32, #stablehlo.bounds<8, ?>>)
// STABLE: dims = [1, 0]
// STABLE: #stablehlo<precision HIGH>
// STABLE: chlo.erf
// STABLE: stablehlo.sort
// STABLE-NOT: hlo.topk
func.func @types(%t: tuple<!stablehlo.token>, %x: tensor<?x2xf32, #stablehlo.bounds<8, ?>>) -> !stablehlo.token {
  %0 = stablehlo.get_tuple_element %t[0] : (tuple<!stablehlo.token>) -> !stablehlo.token
  %1 = stablehlo.transpose %x, dims = [1, 0] : (tensor<?x2xf32, #stablehlo.bounds<8, ?>>) -> tensor<2x?xf32, #mhlo.type_extensions<bounds = [?, 8]>>
  %2 = mhlo.custom_call @f(%0) {custom_call_schedule = #mhlo<custom_call_schedule NONE>, note = [#stablehlo<precision HIGH>]} : (!stablehlo.token) -> !stablehlo.token
  return %2 : !stablehlo.token
}
func.func @one_spelling(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = chlo.erf %x : tensor<4xf32> -> tensor<4xf32>
  %1:2 = mhlo.topk(%0, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
  return %1#0 : tensor<2xf32>
}
