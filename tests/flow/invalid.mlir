// RUN: passctl opt --split-input-file --verify-diagnostics %s

func.func @missing_extent(%x: tensor<?xf32>) {
  // expected-error@+1 {{its results need 1 extent}}
  %r = flow.dispatch.region -> (tensor<?xf32>) {
    flow.return %x : tensor<?xf32>
  }
  return
}

// -----

func.func @other_result(%x: tensor<2xf32>) {
  // expected-error@+1 {{its body gives (tensor<2xf32>), but its results are (tensor<3xf32>)}}
  %r = flow.dispatch.region -> (tensor<3xf32>) {
    flow.return %x : tensor<2xf32>
  }
  return
}

// -----

func.func @stray_return() {
  // expected-error@+1 {{must stand directly in 'flow.dispatch.region'}}
  flow.return
}

// -----

func.func @barrier_changes_type(%x: tensor<2xf32>) {
  // expected-error@+1 {{its result must have its operand's type}}
  %r = "util.optimization_barrier"(%x) : (tensor<2xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @no_executable() {
  // expected-error@+1 {{there is no export @absent::@kernel}}
  flow.dispatch @absent::@kernel() : () -> ()
  return
}

// -----

flow.executable @empty {
  // expected-error@+1 {{the executable has no function @kernel}}
  flow.executable.export @kernel
  builtin.module {}
}

// -----

flow.executable @library {
  flow.executable.export @kernel
  builtin.module {
    func.func @kernel() {
      return
    }
  }
}
func.func @other_arguments(%x: tensor<f32>) {
  // expected-error@+1 {{does not match the type of @library::@kernel}}
  flow.dispatch @library::@kernel(%x) : (tensor<f32>) -> ()
  return
}

// -----

// expected-error@+1 {{needs a dictionary for each argument}}
"util.func"() <{sym_name = "f", function_type = (i32) -> (), arg_attrs = [{}, {}]}> ({}) : () -> ()
