// Every Shardy op, as C++ MLIR prints it.
module {
  sdy.mesh @grid = <["x"=2, "y"=2]>
  func.func @sdy(%arg0: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@grid, [{"x"}, {}]>}, %arg1: tensor<8x8xf32>) {
    %0 = sdy.all_gather [{"x"}, {}] %arg0 out_sharding=<@grid, [{}, {}]> : tensor<8x8xf32>
    %1 = sdy.all_slice [{}, {"y"}] %arg0 out_sharding=<@grid, [{"x"}, {"y"}]> : tensor<8x8xf32>
    %2 = sdy.all_reduce {"y"} %arg0 out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
    %3 = sdy.all_to_all [{"x"}: 0->1] %arg0 out_sharding=<@grid, [{}, {"x"}]> : tensor<8x8xf32>
    %4 = sdy.collective_permute %arg0 out_sharding=<@grid, [{"y"}, {}]> : tensor<8x8xf32>
    %5 = sdy.reduce_scatter [{}, {"y"}] %arg0 out_sharding=<@grid, [{"x"}, {"y"}]> : tensor<8x8xf32>
    %6 = sdy.replicated_to_unreduced {"y"} %arg0 out_sharding=<@grid, [{"x"}, {}], unreduced={"y"}> : tensor<8x8xf32>
    %7 = sdy.sharded_to_unreduced [{"x"}, {}] %arg0 out_sharding=<@grid, [{}, {}], unreduced={"x"}> : tensor<8x8xf32>
    %8 = sdy.propagation_barrier %arg0 allowed_direction=BACKWARD : tensor<8x8xf32>
    sdy.sharding_group %arg0 group_id=1 : tensor<8x8xf32>
    %9 = sdy.data_flow_edge %arg1 sharding=<@grid, [{}, {}]> : tensor<8x8xf32>
    %10 = sdy.constant dense<1.000000e+00> : tensor<8x8xf32>
    %11 = sdy.sharding_constraint %arg0 <@grid, [{?}, {"y"}]> : tensor<8x8xf32>
    %12 = sdy.reshard %arg0 <@grid, [{}, {"y"}]> : tensor<8x8xf32>
    %13 = sdy.named_computation<"inner">(%arg0) in_shardings=[<@grid, [{}, {}]>] (%arg2: tensor<8x8xf32>) {
      sdy.return %arg2 : tensor<8x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %14 = sdy.manual_computation(%arg0) in_shardings=[<@grid, [{"x"}, {}]>] out_shardings=[<@grid, [{"x"}, {}]>] manual_axes={"x"} (%arg2: tensor<4x8xf32>) {
      sdy.return %arg2 : tensor<4x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    return
  }
  func.func private @edge(%arg0: tensor<8x8xf32>) {
    %0 = sdy.func_data_flow_edge %arg0 : tensor<8x8xf32>
    return
  }
}
