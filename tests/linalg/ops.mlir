// RUN: passctl opt %s | filecheck %s
// RUN: passctl opt --mlir-print-op-generic %s | passctl opt | filecheck %s

#rows = affine_map<(i, j) -> (i)>

// CHECK: %[[ZEROS:.+]] = linalg.fill ins(%arg2 : f32) outs(%arg1 : tensor<?xf32>) -> tensor<?xf32>
// CHECK: %{{.+}}:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]}
// CHECK-SAME: ins(%arg0, %arg2 : tensor<?x3xf32>, f32) outs(%[[ZEROS]], %arg3 : tensor<?xf32>, tensor<?xindex>) attrs = {my.note} {
// CHECK: %[[J:.+]] = linalg.index 1 : index
// CHECK: linalg.yield %{{.+}}, %[[J]] : f32, index
// CHECK: } -> (tensor<?xf32>, tensor<?xindex>)
func.func @main(%x: tensor<?x3xf32>, %out: tensor<?xf32>, %zero: f32, %last: tensor<?xindex>) {
  %zeros = linalg.fill ins(%zero : f32) outs(%out : tensor<?xf32>) -> tensor<?xf32>
  %r:2 = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>, #rows, #rows]}
      ins(%x, %zero : tensor<?x3xf32>, f32) outs(%zeros, %last : tensor<?xf32>, tensor<?xindex>) attrs = {my.note} {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: index):
    %j = linalg.index 1 : index
    linalg.yield %a, %j : f32, index
  } -> (tensor<?xf32>, tensor<?xindex>)
  return
}
