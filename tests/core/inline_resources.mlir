// RUN: passctl opt --inline-resources %s | filecheck %s

// CHECK: module attributes {test.nested = [{table = dense<[1, 2]> : tensor<2xi32>}]}
// CHECK: arith.constant dense<[1, 2]> : tensor<2xi32>
// CHECK: arith.constant dense<7> : tensor<2xi32>
// CHECK-NOT: resource
module attributes {test.nested = [{table = dense_resource<counting> : tensor<2xi32>}]} {
  func.func @main() -> (tensor<2xi32>, tensor<2xi32>) {
    %0 = arith.constant dense_resource<counting> : tensor<2xi32>
    %1 = arith.constant dense_resource<sevens> : tensor<2xi32>
    return %0, %1 : tensor<2xi32>, tensor<2xi32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      counting: "0x040000000100000002000000",
      sevens: "0x040000000700000007000000"
    }
  }
#-}
