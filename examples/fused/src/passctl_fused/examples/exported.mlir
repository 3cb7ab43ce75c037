// A layer norm and a softmax in basic ops, with a dynamic batch.
func.func @main(%x: tensor<?x8xf32>, %scale: tensor<8xf32>, %bias: tensor<8xf32>) -> tensor<?x8xf32> {
  %shape = shape.shape_of %x : tensor<?x8xf32> -> tensor<2xindex>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %eight = stablehlo.constant dense<8.0> : tensor<f32>
  %tiny = stablehlo.constant dense<1.0e-05> : tensor<f32>
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %count = stablehlo.dynamic_broadcast_in_dim %eight, %shape, dims = [] : (tensor<f32>, tensor<2xindex>) -> tensor<?x8xf32>
  %epsilon = stablehlo.dynamic_broadcast_in_dim %tiny, %shape, dims = [] : (tensor<f32>, tensor<2xindex>) -> tensor<?x8xf32>

  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<?x8xf32>, tensor<f32>) -> tensor<?xf32>
  %1 = stablehlo.dynamic_broadcast_in_dim %0, %shape, dims = [0] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %mean = stablehlo.divide %1, %count : tensor<?x8xf32>
  %centred = stablehlo.subtract %x, %mean : tensor<?x8xf32>
  %2 = stablehlo.multiply %centred, %centred : tensor<?x8xf32>
  %3 = stablehlo.reduce(%2 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<?x8xf32>, tensor<f32>) -> tensor<?xf32>
  %4 = stablehlo.dynamic_broadcast_in_dim %3, %shape, dims = [0] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %variance = stablehlo.divide %4, %count : tensor<?x8xf32>
  %5 = stablehlo.add %epsilon, %variance : tensor<?x8xf32>
  %6 = stablehlo.rsqrt %5 : tensor<?x8xf32>
  %7 = stablehlo.dynamic_broadcast_in_dim %scale, %shape, dims = [1] : (tensor<8xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %8 = stablehlo.dynamic_broadcast_in_dim %bias, %shape, dims = [1] : (tensor<8xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %9 = stablehlo.multiply %7, %centred : tensor<?x8xf32>
  %10 = stablehlo.multiply %6, %9 : tensor<?x8xf32>
  %normal = stablehlo.add %8, %10 : tensor<?x8xf32>

  %11 = stablehlo.reduce(%normal init: %lowest) applies stablehlo.maximum across dimensions = [1] : (tensor<?x8xf32>, tensor<f32>) -> tensor<?xf32>
  %12 = stablehlo.dynamic_broadcast_in_dim %11, %shape, dims = [0] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %13 = stablehlo.subtract %normal, %12 : tensor<?x8xf32>
  %14 = stablehlo.exponential %13 : tensor<?x8xf32>
  %15 = stablehlo.reduce(%14 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<?x8xf32>, tensor<f32>) -> tensor<?xf32>
  %16 = stablehlo.dynamic_broadcast_in_dim %15, %shape, dims = [0] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x8xf32>
  %17 = stablehlo.divide %14, %16 : tensor<?x8xf32>
  return %17 : tensor<?x8xf32>
}
