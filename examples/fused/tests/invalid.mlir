// RUN: passctl opt %s --split-input-file --verify-diagnostics

func.func @axis(%x: tensor<4xf32>) {
  // expected-error @+1 {{there is no axis 1}}
  %0 = fused.softmax %x along 1 : tensor<4xf32>
  return
}

// -----

func.func @features(%x: tensor<4xf32>, %affine: !fused.affine<5, f32>) {
  // expected-error @+1 {{needs a !fused.affine<4, f32>}}
  %0 = fused.layer_norm %x, %affine, #fused.norm<0, 0.1> : tensor<4xf32>
  return
}
