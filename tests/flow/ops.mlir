// RUN: passctl opt --split-input-file %s | filecheck %s
// RUN: passctl opt --split-input-file --mlir-print-op-generic %s | passctl opt --split-input-file | filecheck %s

// CHECK-LABEL: func.func @forms
// CHECK: flow.dispatch.region[%arg1] -> (tensor<?xf32>{%arg1}, tensor<2xi1>) attributes {note = "kept"} {
// CHECK: } count(%[[N:.*]]: index) -> (index, index, index) {
// CHECK-NEXT: flow.return %[[N]], %[[N]], %[[N]] : index, index, index
// CHECK: flow.dispatch.region -> () {
// CHECK: util.optimization_barrier %{{.*}} : tensor<?xf32>
func.func @forms(%x: tensor<?xf32>, %n: index, %p: tensor<2xi1>) -> tensor<?xf32> {
  %r:2 = flow.dispatch.region[%n] -> (tensor<?xf32>{%n}, tensor<2xi1>) attributes {note = "kept"} {
    %y = stablehlo.negate %x : tensor<?xf32>
    flow.return %y, %p : tensor<?xf32>, tensor<2xi1>
  } count(%m: index) -> (index, index, index) {
    flow.return %m, %m, %m : index, index, index
  }
  flow.dispatch.region -> () {
    flow.return
  }
  %held = util.optimization_barrier %r#0 : tensor<?xf32>
  return %held : tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @explicit_captures
// CHECK-NEXT: flow.dispatch.region[%arg2] -> (tensor<3xi32>) {
// CHECK-NEXT: stablehlo.subtract %arg1, %arg0
func.func @explicit_captures(%x: tensor<3xi32>, %y: tensor<3xi32>, %n: index) -> tensor<3xi32> {
  %r = flow.dispatch.region[%n : index](%a = %y : tensor<3xi32>, %b = %x : tensor<3xi32>) -> tensor<3xi32> {
    %d = stablehlo.subtract %a, %b : tensor<3xi32>
    flow.return %d : tensor<3xi32>
  }
  return %r : tensor<3xi32>
}

// -----

// CHECK: flow.executable private @library {
// CHECK-NEXT: flow.executable.export public @flip as("negate")
// CHECK-NEXT: builtin.module {
// CHECK: flow.dispatch @library::@negate[%arg1](%arg0) : (tensor<?xf32>{%arg1}) -> tensor<?xf32>{%arg1}
flow.executable private @library {
  flow.executable.export public @flip as("negate")
  builtin.module {
    func.func @flip(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = stablehlo.negate %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }
  }
}
func.func @caller(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %y = flow.dispatch @library::@negate[%n](%x) : (tensor<?xf32>{%n}) -> tensor<?xf32>{%n}
  return %y : tensor<?xf32>
}
