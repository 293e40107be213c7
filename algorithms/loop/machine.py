"""Machine operations that numba has no spelling for. They exist only inside compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.np.arrayobj import populate_array

intrinsic: Any = _intrinsic  # it drops the first parameter, which a type checker cannot know

# Casts. An index that is known to be unsigned spares numba's test for a negative one.
int64: Any = np.int64
uint32: Any = np.uint32
uint64: Any = np.uint64


@intrinsic
def view(_: Any, array: Any, start: Any, length: Any) -> Any:
    """array[start : start + length], unchecked, so that a constant length stays constant and loops over it unroll."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = context.make_array(array)(context, builder, args[0])
        part = context.make_array(array)(context, builder)
        data = builder.gep(whole.data, [args[1]])
        populate_array(part, data, [args[2]], [whole.itemsize], whole.itemsize, meminfo=None)
        return part._getvalue()

    return array(array, types.intp, types.intp), generate


@intrinsic
def high_product(_: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of an unsigned 128-bit product."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(arg, wide) for arg in args))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Calls the C function at `address` with a tuple of arguments; it returns a double.

    An address, unlike a function object, is no part of the loop's type: one compilation serves all callees.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.extract_value(args[1], k) for k in range(len(arguments))]
        callee = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], callee.as_pointer()), values)

    return types.float64(types.intp, arguments), generate


@intrinsic
def pointer_to_doubles(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(types.intp), generate


@intrinsic
def either(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that is a coin toss, marked so that it is not compiled to a branch for the processor to guess."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring array[index] into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        element = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        hint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [byte, word, word, word]), "llvm.prefetch.p0"
        )
        builder.call(hint, [builder.bitcast(element, byte), word(0), word(3), word(1)])

    return types.void(array, types.intp), generate
