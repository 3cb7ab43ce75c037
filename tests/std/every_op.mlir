// Every op of the plugin, with its optional parts present and absent.
// RUN: passctl opt %s --mlir-print-op-generic | passctl opt | filecheck %s

// CHECK-LABEL: @integers
// CHECK: arith.addi %{{.*}} overflow<nsw, nuw> : i32
func.func @integers(%a: i32, %b: i32, %t: tensor<?x4xi8>, %n: index, %p: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant {note = "x"} -1 : i64
  %c2 = arith.constant true
  %c3 = arith.constant dense<[1.5, -0.0]> : tensor<2xf16>
  %0 = arith.addi %a, %b overflow<nsw, nuw> : i32
  %1 = arith.subi %t, %t : tensor<?x4xi8>
  %2 = arith.muli %n, %n overflow<nsw> {note} : index
  %3 = arith.divsi %a, %b exact : i32
  %4 = arith.divui %a, %b : i32
  %5 = arith.ceildivsi %a, %b : i32
  %6 = arith.ceildivui %a, %b : i32
  %7 = arith.floordivsi %a, %b : i32
  %8 = arith.remsi %a, %b : i32
  %9 = arith.remui %a, %b : i32
  %10 = arith.andi %p, %p : i1
  %11 = arith.ori %a, %b : i32
  %12 = arith.xori %a, %b : i32
  %13 = arith.shli %a, %b overflow<nuw> : i32
  %14 = arith.shrsi %a, %b exact : i32
  %15 = arith.shrui %a, %b : i32
  %16 = arith.maxsi %a, %b : i32
  %17 = arith.maxui %a, %b : i32
  %18 = arith.minsi %a, %b : i32
  %19 = arith.minui %a, %b : i32
  %20:2 = arith.addui_extended %t, %t : tensor<?x4xi8>, tensor<?x4xi1>
  %21:2 = arith.mulsi_extended %a, %b : i32
  %22:2 = arith.mului_extended %a, %b : i32
  %23 = arith.cmpi ule, %t, %t : tensor<?x4xi8>
  %24 = arith.select %23, %t, %1 : tensor<?x4xi1>, tensor<?x4xi8>
  %25 = arith.select %p, %t, %1 : tensor<?x4xi8>
  %26 = math.absi %a : i32
  %27 = math.ctlz %a : i32
  %28 = math.cttz %a : i32
  %29 = math.ctpop %a : i32
  %30 = math.ipowi %a, %b : i32
  return
}

// CHECK-LABEL: @floats
// CHECK: arith.addf %{{.*}} fastmath<nnan,ninf> : f32
// CHECK-NEXT: arith.subf %{{.*}}, %{{[a-z0-9]*}} : f32
func.func @floats(%x: f32, %y: f32, %t: tensor<*xbf16>, %i: i32) {
  %0 = arith.addf %x, %y fastmath<ninf, nnan> : f32
  %1 = arith.subf %x, %y fastmath<none> : f32
  %2 = arith.mulf %t, %t fastmath<fast> : tensor<*xbf16>
  %3 = arith.divf %x, %y : f32
  %4 = arith.remf %x, %y : f32
  %5 = arith.negf %x fastmath<nsz> : f32
  %6 = arith.maximumf %x, %y : f32
  %7 = arith.minimumf %x, %y : f32
  %8 = arith.maxnumf %x, %y : f32
  %9 = arith.minnumf %x, %y : f32
  %10 = arith.cmpf uno, %x, %y fastmath<afn> : f32
  %11 = arith.cmpf true, %t, %t : tensor<*xbf16>
  %12 = math.absf %x : f32
  %13 = math.acos %x : f32
  %14 = math.acosh %x : f32
  %15 = math.asin %x : f32
  %16 = math.asinh %x : f32
  %17 = math.atan %x : f32
  %18 = math.atanh %x : f32
  %19 = math.atan2 %x, %y : f32
  %20 = math.cbrt %x : f32
  %21 = math.ceil %x : f32
  %22 = math.clampf %x to [%x, %y] fastmath<fast> : f32
  %23 = math.copysign %x, %y : f32
  %24 = math.cos %x : f32
  %25 = math.cosh %x : f32
  %26 = math.erf %x : f32
  %27 = math.erfc %x : f32
  %28 = math.exp %x fastmath<afn> : f32
  %29 = math.exp2 %x : f32
  %30 = math.expm1 %x : f32
  %31 = math.floor %x : f32
  %32 = math.fma %x, %y, %x : f32
  %33 = math.fpowi %x, %i : f32, i32
  %34 = math.isfinite %x : f32
  %35 = math.isinf %x : f32
  %36 = math.isnan %x : f32
  %37 = math.isnormal %x : f32
  %38 = math.log %x : f32
  %39 = math.log10 %x : f32
  %40 = math.log1p %x : f32
  %41 = math.log2 %x : f32
  %42 = math.powf %x, %y : f32
  %43 = math.round %x : f32
  %44 = math.roundeven %x : f32
  %45 = math.rsqrt %x : f32
  %46 = math.sin %x : f32
  %47:2 = math.sincos %x : f32
  %48 = math.sinh %x : f32
  %49 = math.sqrt %x : f32
  %50 = math.tan %x : f32
  %51 = math.tanh %x : f32
  %52 = math.trunc %x : f32
  return
}

// CHECK-LABEL: @casts
// CHECK: arith.truncf %{{.*}} toward_zero fastmath<fast> : f32 to f16
func.func @casts(%a: i32, %x: f32, %n: tensor<?xindex>, %small: f4E2M1FN, %scale: f8E8M0FNU) {
  %0 = arith.extsi %a : i32 to i64
  %1 = arith.extui %a : i32 to i64
  %2 = arith.trunci %a overflow<nsw> : i32 to i4
  %3 = arith.extf %x fastmath<contract> : f32 to f64
  %4 = arith.truncf %x toward_zero fastmath<fast> : f32 to f16
  %5 = arith.truncf %x : f32 to bf16
  %6 = arith.sitofp %a : i32 to f32
  %7 = arith.uitofp %a : i32 to f32
  %8 = arith.fptosi %x : f32 to i8
  %9 = arith.fptoui %x : f32 to i8
  %10 = arith.index_cast %n : tensor<?xindex> to tensor<?xi32>
  %11 = arith.index_castui %a : i32 to index
  %12 = arith.bitcast %a : i32 to f32
  %13 = arith.scaling_extf %small, %scale : f4E2M1FN, f8E8M0FNU to f32
  %14 = arith.scaling_truncf %x, %scale downward : f32, f8E8M0FNU to f4E2M1FN
  return
}

// CHECK-LABEL: @complex_numbers
// CHECK: complex.constant [1.000000e+00 : f32, -2.000000e+00 : f32] : complex<f32>
func.func @complex_numbers(%z: complex<f32>, %x: f32, %i: i32) {
  %0 = complex.constant [1.0 : f32, -2.0 : f32] : complex<f32>
  %c = complex.constant [1.0, -2.0] {note} : complex<f64>
  %1 = complex.create %x, %x : complex<f32>
  %2 = complex.abs %z fastmath<fast> : complex<f32>
  %3 = complex.add %z, %z fastmath<nnan> : complex<f32>
  %4 = complex.angle %z : complex<f32>
  %5 = complex.atan2 %z, %z : complex<f32>
  %6 = complex.bitcast %z : complex<f32> to i64
  %7 = complex.conj %z : complex<f32>
  %8 = complex.cos %z : complex<f32>
  %9 = complex.div %z, %z : complex<f32>
  %10 = complex.eq %z, %z : complex<f32>
  %11 = complex.exp %z : complex<f32>
  %12 = complex.expm1 %z : complex<f32>
  %13 = complex.im %z : complex<f32>
  %14 = complex.log %z : complex<f32>
  %15 = complex.log1p %z : complex<f32>
  %16 = complex.mul %z, %z : complex<f32>
  %17 = complex.neg %z : complex<f32>
  %18 = complex.neq %z, %z : complex<f32>
  %19 = complex.pow %z, %z : complex<f32>
  %20 = complex.powi %z, %i fastmath<fast> : complex<f32>, i32
  %21 = complex.re %z : complex<f32>
  %22 = complex.rsqrt %z : complex<f32>
  %23 = complex.sign %z : complex<f32>
  %24 = complex.sin %z : complex<f32>
  %25 = complex.sqrt %z : complex<f32>
  %26 = complex.sub %z, %z : complex<f32>
  %27 = complex.tan %z : complex<f32>
  %28 = complex.tanh %z : complex<f32>
  return
}

// CHECK-LABEL: @tensors
// CHECK: tensor.extract_slice %{{.*}}[1, %{{.*}}] [1, %{{.*}}] [1, 2] : tensor<4x?xf32> to tensor<?xf32>
func.func @tensors(%t: tensor<4x?xf32>, %n: index, %x: f32, %s: tensor<3xi32>, %one: tensor<1x1xf32>, %at: tensor<5x1xindex>, %m: tensor<4x6xf32>) {
  %0 = tensor.empty(%n) : tensor<4x?xf32>
  %1 = tensor.dim %t, %n : tensor<4x?xf32>
  %2 = tensor.rank %t : tensor<4x?xf32>
  %3 = tensor.cast %t : tensor<4x?xf32> to tensor<*xf32>
  %4 = tensor.bitcast %t : tensor<4x?xf32> to tensor<4x?xui32>
  %5 = tensor.extract %t[%n, %n] : tensor<4x?xf32>
  %6 = tensor.insert %x into %t[%n, %n] : tensor<4x?xf32>
  %7 = tensor.from_elements %x, %5 : tensor<1x2xf32>
  %none = tensor.from_elements : tensor<0xindex>
  %8 = tensor.splat %x : tensor<2xf32>
  %9 = tensor.splat %x[%n] : tensor<2x?xf32>
  %10 = tensor.extract_slice %t[1, %n] [1, %n] [1, 2] : tensor<4x?xf32> to tensor<?xf32>
  %11 = tensor.insert_slice %10 into %t[1, 0] [1, %n] [1, %n] {note} : tensor<?xf32> into tensor<4x?xf32>
  %12 = tensor.collapse_shape %t [[0, 1]] : tensor<4x?xf32> into tensor<?xf32>
  %13 = tensor.collapse_shape %one [] : tensor<1x1xf32> into tensor<f32>
  %14 = tensor.expand_shape %t [[0], [1, 2]] output_shape [4, %n, 2] : tensor<4x?xf32> into tensor<4x?x2xf32>
  %15 = tensor.expand_shape %13 [] output_shape [1] : tensor<f32> into tensor<1xf32>
  %16 = tensor.reshape %t(%s) : (tensor<4x?xf32>, tensor<3xi32>) -> tensor<?x?x?xf32>
  %17 = tensor.concat dim(0) %t, %t : (tensor<4x?xf32>, tensor<4x?xf32>) -> tensor<8x?xf32>
  %18 = tensor.pad %t nofold low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<4x?xf32> to tensor<7x?xf32>
  %19 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } {note} : tensor<2x?xindex>
  %20 = tensor.gather %m[%at] gather_dims([0]) unique : (tensor<4x6xf32>, tensor<5x1xindex>) -> tensor<5x1x6xf32>
  %21 = tensor.scatter %20 into %m[%at] scatter_dims([0]) unique : (tensor<5x1x6xf32>, tensor<4x6xf32>, tensor<5x1xindex>) -> tensor<4x6xf32>
  return
}

// CHECK-LABEL: @structured
// CHECK: scf.for %{{.*}} iter_args(%{{.*}} = %{{.*}}) -> (f32) {
func.func @structured(%n: index, %i: i32, %x: f32, %p: i1) {
  %0 = scf.for %k = %n to %n step %n iter_args(%sum = %x) -> (f32) {
    %next = arith.addf %sum, %x : f32
    scf.yield %next : f32
  } {note}
  scf.for unsigned %k = %i to %i step %i : i32 {
  }
  scf.if %p {
    cf.assert %p, "holds"
  }
  scf.if %p {
  } else {
  } {note}
  %1:2 = scf.if %p -> (f32, i32) {
    scf.yield %x, %i : f32, i32
  } else {
    scf.yield %0, %i : f32, i32
  }
  %2 = scf.while (%a = %i, %b = %x) : (i32, f32) -> f32 {
    scf.condition(%p) %b : f32
  } do {
  ^bb0(%b: f32):
    scf.yield %i, %b : i32, f32
  } attributes {note}
  scf.while : () -> () {
    scf.condition(%p)
  } do {
    scf.yield
  }
  %3 = scf.index_switch %n {note} -> f32
  case 2 {
    scf.yield %x : f32
  }
  case -5 {
    scf.yield %0 : f32
  }
  default {
    scf.yield %2 : f32
  }
  scf.index_switch %n
  default {
  }
  %4 = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %x : f32
  }
  scf.execute_region {
    scf.yield
  } {note}
  return
}

// CHECK-LABEL: @parallel
// CHECK: scf.forall (%{{.*}}) in (4, %{{.*}}) shared_outs(
func.func @parallel(%n: index, %x: f32, %t: tensor<4x?xf32>, %one: tensor<f32>) {
  %0:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  } {note}
  %1 = scf.forall (%i, %j) in (4, %n) shared_outs(%out = %t) -> (tensor<4x?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i, %j] [1, 1] [1, 1] : tensor<f32> into tensor<4x?xf32>
    }
  }
  scf.forall (%i) = (1) to (%n) step (2) {
  } {note}
  return
}

// CHECK-LABEL: @branches
// CHECK: cf.cond_br %{{.*}} weights([3, 1]), ^bb1(%{{.*}} : i32), ^bb2
func.func @branches(%p: i1, %i: i32, %x: f32) {
  cf.cond_br %p weights([3, 1]), ^one(%i : i32), ^none
^one(%a: i32):
  cf.switch %a : i32, [
    default: ^none,
    -4: ^one(%i : i32),
    7: ^two(%a, %x : i32, f32)
  ]
^none:
  cf.br ^two(%i, %x : i32, f32) {note}
^two(%b: i32, %y: f32):
  cf.switch %b : i32, [
    default: ^end(%y : f32)
  ]
^end(%z: f32):
  return
}

// CHECK-LABEL: @indirect
// CHECK: call_indirect
func.func @indirect(%x: f32) -> f32 {
  %f = func.constant @indirect : (f32) -> f32
  %0 = func.call_indirect %f(%x) : (f32) -> f32
  return %0 : f32
}
