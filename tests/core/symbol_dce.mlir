// RUN: passctl opt --symbol-dce %s | filecheck %s

// CHECK: @main
// CHECK: private @called
// CHECK: private @named_in_an_attribute
// CHECK-NOT: @dead
func.func @main() attributes {other.hook = [{on = @named_in_an_attribute}]} {
  call @called() : () -> ()
  return
}
func.func private @called()
func.func private @named_in_an_attribute()
func.func private @dead_ping() {
  call @dead_pong() : () -> ()
  return
}
func.func private @dead_pong() {
  call @dead_ping() : () -> ()
  return
}
