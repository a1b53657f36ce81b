"""Sixteen float32 values as one number, for kernels that must keep their sums in registers.

LLVM maps each operation to the widest instructions that the CPU has. `+`, `-`, `*` and `/` work on
two vectors. Arrays must be contiguous float32, are indexed as if flat, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_IR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("taskoov_vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_IR(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _is_floats(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, *call), _IR.as_pointer())
        return builder.load(pointer, align=4)

    return (_VECTOR(array, types.int64), generate) if _is_floats(array) else None


def _store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, *call), _IR.as_pointer())
        builder.store(call[1][2], pointer, align=4)

    return (types.void(array, types.int64, _VECTOR), generate) if _is_floats(array) else None


def _splat_at(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, *call)))

    return (_VECTOR(array, types.int64), generate) if _is_floats(array) else None


def _splat(_: Any, value: Any) -> Any:
    return _VECTOR(types.float32), lambda _, builder, __, values: _spread(builder, values[0])


def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_IR, [_IR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v16f32")
        return builder.call(function, values)

    return _VECTOR(a, b, c), generate


def _if_greater(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return _VECTOR(a, b, yes, no), generate


def _define(function: Callable, instruction: str) -> None:

    def typed(_: Any, a: Any, b: Any) -> Any:
        return _VECTOR(a, b), lambda _, builder, __, values: getattr(builder, instruction)(*values)

    apply: Any = intrinsic(typed)
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


load: Any = intrinsic(_load)  # load(array, start): the sixteen values from there on.
store: Any = intrinsic(_store)  # store(array, start, vector)
splat: Any = intrinsic(_splat)  # splat(number): that number in every lane.
splat_at: Any = intrinsic(_splat_at)  # splat_at(array, place): that element in every lane.
fused: Any = intrinsic(_fused)  # fused(a, b, c): a * b + c.
if_greater: Any = intrinsic(_if_greater)  # if_greater(a, b, yes, no): chosen lane by lane.
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
