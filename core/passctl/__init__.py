"""An MLIR-compatible compiler framework. Plugins use only the names that this module exports."""

from typing import TYPE_CHECKING

from passctl.bulk import bulk_work

with bulk_work():  # Imports leave the collector no garbage to find.
    from passctl.analysis.dataflow import BackwardAnalysis, ForwardAnalysis
    from passctl.analysis.liveness import Liveness
    from passctl.errors import Error, NoRule, Position, UnknownRank, counted, suggestion
    from passctl.files import refuse_overwrites, write_atomically
    from passctl.ir.affine import (
        Affine,
        AffineBinary,
        AffineDim,
        AffineExpr,
        AffineMap,
        AffineSymbol,
    )
    from passctl.ir.attributes import (
        UNIT,
        ArrayAttr,
        DictAttr,
        OpaqueAttr,
        StringAttr,
        SymbolRef,
        UnitAttr,
        dictionary,
        dictionary_text,
        identifier,
        quoted,
        unescaped,
    )
    from passctl.ir.blocks import Block, Region
    from passctl.ir.builder import Builder
    from passctl.ir.builtin import Module, UnrealizedCast, Unregistered
    from passctl.ir.cloning import fingerprint
    from passctl.ir.codecs import (
        ANY_ATTRIBUTE,
        BOOL,
        BOOL_ARRAY,
        DENSE,
        F32,
        F64,
        FLAG,
        I32,
        I32_ARRAY,
        I64,
        I64_ARRAY,
        STRING,
        SYMBOL_NAME,
        SYMBOL_USE,
        TYPE,
        ArrayOf,
        Codec,
        Numbers,
        Plain,
        Scalar,
    )
    from passctl.ir.constraints import (
        ANY_TYPE,
        BOOLEAN,
        COMPLEX,
        FLOAT,
        INDEX,
        INTEGER,
        RANKED_TENSOR,
        TENSOR,
        Constraint,
        exactly,
        instance_of,
        tensor_of,
    )
    from passctl.ir.definition import VARIADIC
    from passctl.ir.dense import (
        Dense,
        DenseArray,
        DenseResource,
        dense,
        dense_array,
        dense_from_bytes,
    )
    from passctl.ir.dialect import (
        CALL,
        COMMUTATIVE,
        CONSTANT,
        ELEMENTWISE,
        FUNCTION,
        GRAPH,
        GROUPING,
        IDEMPOTENT,
        ISOLATED,
        PURE,
        PURE_ON_VALUES,
        SEALED,
        SUMS_PRODUCTS,
        SYMBOL,
        SYMBOL_TABLE,
        TAKES_SHAPE,
        TERMINATOR,
        TYPE_AGNOSTIC,
        UNFOLDABLE,
        Dialect,
        HasParent,
        Trait,
    )
    from passctl.ir.dominance import Dominance
    from passctl.ir.effects import Effect
    from passctl.ir.enums import BitEnum, Enum, EnumAttr, IntEnum
    from passctl.ir.extents import (
        OPERATORS,
        Dim,
        Element,
        Extent,
        Formula,
        Symbolic,
        Unknown,
        ceil_div,
        combine,
    )
    from passctl.ir.fields import (
        attribute,
        operand,
        operands,
        region,
        regions,
        result,
        results,
        successor,
        successors,
    )
    from passctl.ir.formats import FUNCTION_SYNTAX
    from passctl.ir.interfaces import (
        CallInterface,
        ControlFlowInterface,
        Edge,
        FunctionInterface,
        loop_edges,
    )
    from passctl.ir.interning import Attribute
    from passctl.ir.locations import Location
    from passctl.ir.memrefs import MemRefType, StridedLayout, UnrankedMemRefType, is_memref
    from passctl.ir.ops import Op
    from passctl.ir.parameters import parameter
    from passctl.ir.relations import AllTypesMatch, TypesMatchWith
    from passctl.ir.shapes import Inferred, Shaped, Shapes, check_shapes, infer_types
    from passctl.ir.symbols import (
        find_function,
        function_type,
        is_private,
        lookup,
        symbol_name,
        symbols,
    )
    from passctl.ir.templates import SharedBody
    from passctl.ir.types import (
        DYNAMIC,
        ComplexType,
        FloatType,
        FunctionType,
        IndexType,
        IntType,
        OpaqueType,
        TensorType,
        TupleType,
        Type,
        UnrankedType,
        VectorType,
        bf16,
        compatible,
        compatible_shapes,
        f16,
        f32,
        f64,
        function_text,
        i1,
        i8,
        i16,
        i32,
        i64,
        index,
        is_tensor,
        results_text,
        tensor,
        types_text,
        ui8,
        ui16,
        ui32,
        ui64,
        widened,
    )
    from passctl.ir.values import Argument, Result, Value
    from passctl.ir.verifier import verify
    from passctl.lazy import lazy_exports
    from passctl.passes.base import Pass, option
    from passctl.passes.canonicalize import Canonicalize
    from passctl.passes.fast_math import fast_math
    from passctl.passes.folding import fold
    from passctl.pipeline.check import Check, Mismatch
    from passctl.pipeline.options import describe_options, option_values
    from passctl.pipeline.records import Observer, PassRun
    from passctl.pipeline.running import Pipeline
    from passctl.pipeline.tools import Outcome, Tool
    from passctl.plugins.costs import Cost, Meter, cost
    from passctl.plugins.graph import Graph, GraphEdge, GraphNode
    from passctl.plugins.hooks import API_VERSION, DialectEntry, hookimpl
    from passctl.plugins.modules import load, parse, parse_type, save
    from passctl.plugins.registry import op_class, registry, using_plugins
    from passctl.plugins.rules import Rule, RuleTable, canonical, reference
    from passctl.rewrite.conversion import Conversion, Converter
    from passctl.rewrite.dead_code import erase_dead_ops
    from passctl.rewrite.dispatch import why_not_tried
    from passctl.rewrite.driver import apply_rules
    from passctl.rewrite.outlining import Subgraph
    from passctl.rewrite.replacements import Replacement
    from passctl.rewrite.trace import Remark, RewriteListener, Trace, current_trace
    from passctl.tables import table
    from passctl.text.attributes import AttributeParser
    from passctl.text.draft import Draft, Name, set_types
    from passctl.text.elements import NeedsGenericForm
    from passctl.text.parser import Parser
    from passctl.text.printer import Printer, SteadyPrinter
    from passctl.text.structs import Struct

if TYPE_CHECKING:
    from passctl.evaluation.arguments import arguments_for, is_inexact, leaves
    from passctl.evaluation.array_files import load_arrays, read_arrays, save_arrays
    from passctl.evaluation.arrays import Array, dtype_of, fits, to_array, to_dense
    from passctl.evaluation.concrete_shapes import ConcreteShapes
    from passctl.evaluation.entry import checked_arguments, evaluate
    from passctl.evaluation.evaluator import Evaluator, Jump
    from passctl.evaluation.generation import generate_inputs
    from passctl.evaluation.invocation import Invocation
    from passctl.evaluation.memory import compact, overwrites, reserve, returns_views
    from passctl.evaluation.precision import reads_bits
    from passctl.passes.bind_arguments import bind_arguments
    from passctl.passes.symbol_dce import drop_dead_symbols
    from passctl.pipeline.plugin_files import use_plugin_file
    from passctl.rewrite.matching import Expression, Placing, either_order
else:
    # Most of these need NumPy, which takes longer to import than a model takes to read.
    _LAZY = {
        "evaluation.arguments": ("arguments_for", "is_inexact", "leaves"),
        "evaluation.array_files": ("load_arrays", "read_arrays", "save_arrays"),
        "evaluation.generation": ("generate_inputs",),
        "evaluation.invocation": ("Invocation",),
        "passes.bind_arguments": ("bind_arguments",),
        "passes.symbol_dce": ("drop_dead_symbols",),
        "pipeline.plugin_files": ("use_plugin_file",),
        "evaluation.arrays": ("Array", "dtype_of", "fits", "to_array", "to_dense"),
        "evaluation.entry": ("checked_arguments", "evaluate"),
        "evaluation.concrete_shapes": ("ConcreteShapes",),
        "evaluation.evaluator": ("Evaluator", "Jump"),
        "evaluation.memory": ("compact", "overwrites", "reserve", "returns_views"),
        "evaluation.precision": ("reads_bits",),
        "rewrite.matching": ("Expression", "Placing", "either_order"),
    }

    __getattr__ = lazy_exports(__name__, _LAZY)


__all__ = [
    "ANY_ATTRIBUTE", "ANY_TYPE", "API_VERSION", "BOOL", "BOOLEAN", "BOOL_ARRAY", "CALL",
    "COMMUTATIVE", "COMPLEX", "CONSTANT", "DENSE", "DYNAMIC", "ELEMENTWISE", "F32", "F64", "FLAG",
    "FLOAT", "FUNCTION", "FUNCTION_SYNTAX", "GRAPH", "GROUPING", "I32", "I32_ARRAY", "I64",
    "I64_ARRAY", "IDEMPOTENT", "INDEX", "INTEGER", "ISOLATED", "OPERATORS", "PURE",
    "PURE_ON_VALUES", "RANKED_TENSOR", "SEALED", "STRING", "SUMS_PRODUCTS", "SYMBOL", "SYMBOL_NAME",
    "SYMBOL_TABLE", "SYMBOL_USE", "TAKES_SHAPE", "TENSOR", "TERMINATOR", "TYPE", "TYPE_AGNOSTIC",
    "UNFOLDABLE", "UNIT", "VARIADIC", "Affine", "AffineBinary", "AffineDim", "AffineExpr",
    "AffineMap", "AffineSymbol", "AllTypesMatch", "Argument", "Array", "ArrayAttr", "ArrayOf",
    "Attribute", "AttributeParser", "BackwardAnalysis", "BitEnum", "Block", "Builder",
    "CallInterface", "Canonicalize", "Check", "Codec", "ComplexType", "ConcreteShapes",
    "Constraint", "ControlFlowInterface", "Conversion", "Converter", "Cost", "Dense", "DenseArray",
    "DenseResource", "Dialect", "DialectEntry", "DictAttr", "Dim", "Dominance", "Draft", "Edge",
    "Effect", "Element", "Enum", "EnumAttr", "Error", "Evaluator", "Expression", "Extent",
    "FloatType", "Formula", "ForwardAnalysis", "FunctionInterface", "FunctionType", "Graph",
    "GraphEdge", "GraphNode", "HasParent", "IndexType", "Inferred", "IntEnum", "IntType",
    "Invocation", "Jump", "Liveness", "Location", "MemRefType", "Meter", "Mismatch", "Module",
    "Name", "NeedsGenericForm", "NoRule", "Numbers", "Observer", "Op", "OpaqueAttr", "OpaqueType",
    "Outcome", "Parser", "Pass", "PassRun", "Pipeline", "Placing", "Plain", "Position", "Printer",
    "Region", "Remark", "Replacement", "Result", "RewriteListener", "Rule", "RuleTable", "Scalar",
    "Shaped", "Shapes", "SharedBody", "SteadyPrinter", "StridedLayout", "StringAttr", "Struct",
    "Subgraph", "SymbolRef", "Symbolic", "TensorType", "Tool", "Trace", "Trait", "TupleType",
    "Type", "TypesMatchWith", "UnitAttr", "Unknown", "UnknownRank", "UnrankedMemRefType",
    "UnrankedType", "UnrealizedCast", "Unregistered", "Value", "VectorType", "apply_rules",
    "arguments_for", "attribute", "bf16", "bind_arguments", "bulk_work", "canonical", "ceil_div",
    "check_shapes", "checked_arguments", "combine", "compact", "compatible", "compatible_shapes",
    "cost", "counted", "current_trace", "dense", "dense_array", "dense_from_bytes",
    "describe_options", "dictionary", "dictionary_text", "drop_dead_symbols", "dtype_of",
    "either_order",
    "erase_dead_ops", "evaluate", "exactly", "f16", "f32", "f64", "fast_math", "find_function",
    "fingerprint", "fits", "fold", "function_text", "function_type", "generate_inputs", "hookimpl",
    "i1", "i8", "i16", "i32", "i64", "identifier", "index", "infer_types", "instance_of",
    "is_inexact", "is_memref", "is_private", "is_tensor", "lazy_exports", "leaves", "load",
    "load_arrays", "lookup", "loop_edges", "op_class", "operand", "operands", "option",
    "option_values", "overwrites", "parameter", "parse", "parse_type", "quoted", "read_arrays",
    "reads_bits", "reference", "refuse_overwrites", "region", "regions", "registry", "reserve",
    "result", "results", "results_text", "returns_views", "save", "save_arrays", "set_types",
    "successor", "successors", "suggestion", "symbol_name", "symbols", "table", "tensor",
    "tensor_of", "to_array", "to_dense", "types_text", "ui8", "ui16", "ui32", "ui64", "unescaped",
    "use_plugin_file", "using_plugins", "verify", "why_not_tried", "widened", "write_atomically",
]  # fmt: skip
