// The dialect's own ops, and its type in a function's signature.
func.func @main(%x: tensor<4x6xbf16>, %scale: tensor<4xbf16>, %bias: tensor<4xbf16>) -> tensor<4x6xbf16> {
  %affine = fused.pack %scale, %bias : !fused.affine<4, bf16>
  %0 = call @normalize(%x, %affine) : (tensor<4x6xbf16>, !fused.affine<4, bf16>) -> tensor<4x6xbf16>
  %1 = fused.softmax %0 along 1 : tensor<4x6xbf16>
  return %1 : tensor<4x6xbf16>
}

func.func private @normalize(%x: tensor<4x6xbf16>, %affine: !fused.affine<4, bf16>) -> tensor<4x6xbf16> {
  %0 = fused.layer_norm %x, %affine, #fused.norm<0, 1.0e-05> : tensor<4x6xbf16>
  return %0 : tensor<4x6xbf16>
}
