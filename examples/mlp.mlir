// A two-layer perceptron with a softmax, in the redundant style that tracing leaves behind.
module @mlp {
  func.func public @main(%x: tensor<8x16xf32>, %w1: tensor<32x16xf32>, %b1: tensor<32xf32>, %w2: tensor<4x32xf32>) -> tensor<8x4xf32> {
    %w1_t = stablehlo.transpose %w1, dims = [1, 0] : (tensor<32x16xf32>) -> tensor<16x32xf32>
    %product = stablehlo.dot_general %x, %w1_t, contracting_dims = [1] x [0] : (tensor<8x16xf32>, tensor<16x32xf32>) -> tensor<8x32xf32>
    %row = stablehlo.broadcast_in_dim %b1, dims = [1] : (tensor<32xf32>) -> tensor<1x32xf32>
    %bias = stablehlo.broadcast_in_dim %row, dims = [0, 1] : (tensor<1x32xf32>) -> tensor<8x32xf32>
    %biased = stablehlo.add %product, %bias : tensor<8x32xf32>
    %hidden = call @relu(%biased) : (tensor<8x32xf32>) -> tensor<8x32xf32>
    %w2_t = stablehlo.transpose %w2, dims = [1, 0] : (tensor<4x32xf32>) -> tensor<32x4xf32>
    %logits = stablehlo.dot_general %hidden, %w2_t, contracting_dims = [1] x [0] : (tensor<8x32xf32>, tensor<32x4xf32>) -> tensor<8x4xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %temperature = stablehlo.convert %one : (tensor<i32>) -> tensor<f32>
    %temperatures = stablehlo.broadcast_in_dim %temperature, dims = [] : (tensor<f32>) -> tensor<8x4xf32>
    %scaled = stablehlo.divide %logits, %temperatures : tensor<8x4xf32>
    %probabilities = call @softmax(%scaled) : (tensor<8x4xf32>) -> tensor<8x4xf32>
    return %probabilities : tensor<8x4xf32>
  }

  func.func private @relu(%x: tensor<8x32xf32>) -> tensor<8x32xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %zeros = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<f32>) -> tensor<8x32xf32>
    %positive = stablehlo.maximum %x, %zeros : tensor<8x32xf32>
    return %positive : tensor<8x32xf32>
  }

  func.func private @softmax(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
    %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %max = stablehlo.reduce(%x init: %lowest) applies stablehlo.maximum across dimensions = [1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<8xf32>
    %max_column = stablehlo.broadcast_in_dim %max, dims = [0] : (tensor<8xf32>) -> tensor<8x1xf32>
    %maxes = stablehlo.broadcast_in_dim %max_column, dims = [0, 1] : (tensor<8x1xf32>) -> tensor<8x4xf32>
    %shifted = stablehlo.subtract %x, %maxes : tensor<8x4xf32>
    %powers = stablehlo.exponential %shifted : tensor<8x4xf32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sum = stablehlo.reduce(%powers init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<8xf32>
    %sum_column = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<8xf32>) -> tensor<8x1xf32>
    %sums = stablehlo.broadcast_in_dim %sum_column, dims = [0, 1] : (tensor<8x1xf32>) -> tensor<8x4xf32>
    %shares = stablehlo.divide %powers, %sums : tensor<8x4xf32>
    return %shares : tensor<8x4xf32>
  }
}
