// What only StableHLO has, as C++ MLIR prints it.
module {
  func.func @stablehlo_only(%arg0: tensor<4x6xf32>, %arg1: !stablehlo.future<tensor<6xf32>>, %arg2: tensor<6xf32>) {
    %0 = stablehlo.unary_einsum %arg0, config = "ij->j" : (tensor<4x6xf32>) -> tensor<6xf32>
    %1 = "stablehlo.async_start"(%arg0) ({
    ^bb0(%arg3: tensor<4x6xf32>):
      %4 = stablehlo.slice %arg3 [0:2, 0:6] : (tensor<4x6xf32>) -> tensor<2x6xf32>
      stablehlo.return %4 : tensor<2x6xf32>
    }) : (tensor<4x6xf32>) -> !stablehlo.future<tensor<2x6xf32>>
    %2 = "stablehlo.async_done"(%arg1) : (!stablehlo.future<tensor<6xf32>>) -> tensor<6xf32>
    %3 = stablehlo.composite "nn.id" %arg2 ({
    ^bb0(%arg3: tensor<6xf32>):
      stablehlo.return %arg3 : tensor<6xf32>
    }) {decomposition = @identity} : (tensor<6xf32>) -> tensor<6xf32>
    return
  }
  func.func private @identity(tensor<6xf32>) -> tensor<6xf32>
}
