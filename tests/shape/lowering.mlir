// RUN: passctl opt --shape-to-shape-lowering %s | filecheck %s --check-prefix=SHAPE
// RUN: passctl opt --remove-shape-constraints --canonicalize %s | filecheck %s --check-prefix=REMOVE
// RUN: passctl opt --convert-shape-constraints %s | filecheck %s --check-prefix=ASSERT
// RUN: passctl opt --convert-shape-constraints --convert-shape-to-std %s | filecheck %s --check-prefix=STD

// REMOVE-LABEL: func @guarded
// REMOVE-NOT: shape.{{cstr|assuming}}
// ASSERT-LABEL: func @guarded
// ASSERT: %[[OK:.*]] = shape.is_broadcastable
// ASSERT-NEXT: cf.assert %[[OK]], "the shapes must be broadcastable"
// ASSERT-NEXT: %[[W:.*]] = shape.const_witness true
// ASSERT-NEXT: shape.assuming %[[W]]
// STD-LABEL: func @guarded
// STD-NOT: {{shape\.|scf\.}}
// STD: cf.assert
// STD-NOT: {{shape\.|scf\.}}
// STD: tensor.from_elements
// STD-NEXT: return
func.func @guarded(%x: tensor<?x4xf32>, %y: tensor<?x1xf32>) -> tensor<2xindex> {
  %a = shape.shape_of %x : tensor<?x4xf32> -> tensor<2xindex>
  %b = shape.shape_of %y : tensor<?x1xf32> -> tensor<2xindex>
  %w = shape.cstr_broadcastable %a, %b : tensor<2xindex>, tensor<2xindex>
  %0 = shape.assuming %w -> (tensor<2xindex>) {
    %1 = shape.broadcast %a, %b : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>
    shape.assuming_yield %1 : tensor<2xindex>
  }
  return %0 : tensor<2xindex>
}

// REMOVE-LABEL: func @count
// SHAPE-LABEL: func @count
// SHAPE: shape.reduce(%arg0, %{{.*}}) : tensor<?xindex> -> index
// SHAPE: shape.mul
// STD-LABEL: func @count
// STD: scf.for
// STD-NEXT: tensor.extract %arg0
// STD-NEXT: arith.muli
func.func @count(%s: tensor<?xindex>) -> index {
  %0 = shape.num_elements %s : tensor<?xindex> -> index
  return %0 : index
}
