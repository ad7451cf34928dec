"""Vectors of floats for numba, which cannot keep a block of sums in registers by itself.

LLVM splits them into whatever registers the CPU has. Arrays are contiguous, are indexed by flat
position, and are not bounds-checked. A *tile* is a tuple of vectors.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model
from numba.np.unsafe.ndarray import to_fixed_tuple

ASKED_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES = get_host_cpu_features() if ASKED_FEATURES is None else ASKED_FEATURES
AVX512 = "+avx512f" in FEATURES
LANES = 16 if AVX512 else 8
"""The floats in a register."""
WIDTH = 2 * LANES
"""The floats in a row of a tile."""

FLOAT, INT = ir.FloatType(), ir.IntType(32)
intrinsic: Any = extending.intrinsic
literal_intrinsic: Any = intrinsic(prefer_literal=True)
leading: Any = to_fixed_tuple
"""`leading(array, n)`: its first n items as a tuple, which stays in registers."""


class Floats(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Floats({lanes})")


@register_model(Floats)
class FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, floats: Floats) -> None:
        super().__init__(manager, floats, ir.VectorType(FLOAT, floats.lanes))


class Emitter:
    """Emits the instructions of one operation, whose arrays share a type."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.result = context.get_value_type(signature.return_type)
        self.array: Any = next((t for t in signature.args if isinstance(t, types.Array)), None)

    def address(self, array: Any, *offsets: Any) -> Any:
        pointer = self.context.make_array(self.array)(self.context, self.builder, array).data
        for offset in offsets:
            pointer = self.builder.gep(pointer, [offset])
        return pointer

    def stored(self, lanes: int) -> Any:
        return ir.VectorType(self.context.get_data_type(self.array.dtype), lanes)

    def load(self, lanes: int, array: Any, *offsets: Any) -> Any:
        kind = self.stored(lanes)
        pointer = self.builder.bitcast(self.address(array, *offsets), kind.as_pointer())
        vector = self.builder.load(pointer, align=1)
        floats = ir.VectorType(FLOAT, lanes)
        return vector if kind == floats else self.builder.uitofp(vector, floats)

    def store(self, vector: Any, array: Any, *offsets: Any) -> None:
        kind = self.stored(vector.type.count)
        pointer = self.builder.bitcast(self.address(array, *offsets), kind.as_pointer())
        value = vector if kind == vector.type else self.builder.fptoui(vector, kind)
        self.builder.store(value, pointer, align=1)

    def splat(self, lanes: int, value: Any) -> Any:
        first = self.builder.insert_element(ir.VectorType(FLOAT, lanes)(None), value, INT(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(INT, lanes)(None))

    def call(self, name: str, result: Any, *args: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, args, **options)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call(f"llvm.fmuladd.v{a.type.count}f32", a.type, a, b, c)

    def items(self, values: Any) -> list[Any]:
        return list(cgutils.unpack_tuple(self.builder, values))

    def add_products(self, tile: Any, lefts: Iterable[Any], rights: list[Any]) -> Any:
        """`lefts` is lazy, so that each is loaded just before its use and frees its register."""
        sums = iter(self.items(tile))
        done = [self.fma(left, right, next(sums)) for left in lefts for right in rights]
        return cgutils.pack_array(self.builder, done)


def emitted(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Any]:
    """What an intrinsic returns, from `emit(code, *arguments)`."""
    return signature, lambda context, builder, _, args: emit(
        Emitter(context, builder, signature), *args
    )


@literal_intrinsic
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + lanes]`, of floats or bytes, as floats."""
    count = lanes.literal_value
    signature = Floats(count)(array, types.intp, lanes)
    return emitted(signature, lambda code, array, at, _: code.load(count, array, at))


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    signature = types.void(array, types.intp, vector)
    return emitted(signature, lambda code, array, at, vector: code.store(vector, array, at))


@literal_intrinsic
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """One value in every lane."""
    count = lanes.literal_value
    signature = Floats(count)(types.float32, lanes)
    return emitted(signature, lambda code, value, _: code.splat(count, value))


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return emitted(a(a, b), lambda code, a, b: code.builder.fadd(a, b))


@intrinsic
def add_scaled(_: Any, a: Any, factor: Any, b: Any) -> Any:
    """a + factor x b."""
    signature = a(a, types.float32, b)
    return emitted(signature, lambda code, x, f, y: code.fma(code.splat(a.lanes, f), y, x))


@literal_intrinsic
def where(_: Any, a: Any, relation: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a relation b else otherwise`; the relation is such as ">"."""

    def emit(code: Emitter, a: Any, _: Any, b: Any, then: Any, otherwise: Any) -> Any:
        holds = code.builder.fcmp_ordered(relation.literal_value, a, b)
        return code.builder.select(holds, then, otherwise)

    return emitted(then(a, relation, b, then, otherwise), emit)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(code: Emitter, value: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        return code.call(name, FLOAT, FLOAT(0), value, fastmath=("reassoc",))

    return emitted(types.float32(vector), emit)


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest bit that is set."""
    signature = types.uint64(types.uint64)
    return emitted(signature, lambda code, mask: code.builder.cttz(mask, cgutils.true_bit))


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring a cache line nearer. A position outside the array is harmless."""

    def emit(code: Emitter, array: Any, at: Any) -> None:
        line = code.builder.bitcast(code.address(array, at), cgutils.voidptr_t)
        code.call("llvm.prefetch.p0", ir.VoidType(), line, INT(0), INT(2), INT(1))

    return emitted(types.void(array, types.intp), emit)


@literal_intrinsic
def zero_tile(_: Any, rows: Any, lanes: Any) -> Any:
    """A tile of zeros."""
    tile = types.UniTuple(Floats(lanes.literal_value), rows.literal_value)
    return emitted(tile(rows, lanes), lambda code, *_: code.result(None))


@intrinsic
def add_outer(_: Any, tile: Any, array: Any, rows: Any, at: Any, vector: Any) -> Any:
    """`tile[i] + array[rows[i] + at] * vector`, for each i."""

    def emit(code: Emitter, tile: Any, array: Any, rows: Any, at: Any, right: Any) -> Any:
        values = (code.builder.load(code.address(array, row, at)) for row in code.items(rows))
        return code.add_products(tile, (code.splat(vector.lanes, v) for v in values), [right])

    return emitted(tile(tile, array, rows, types.intp, vector), emit)


@intrinsic
def add_multiples(_: Any, tile: Any, array: Any, rows: Any, at: Any, factor: Any) -> Any:
    """`tile[i] + factor * array[rows[i] + at :]`, for each i."""
    lanes = tile.dtype.lanes

    def emit(code: Emitter, tile: Any, array: Any, rows: Any, at: Any, factor: Any) -> Any:
        vectors = (code.load(lanes, array, row, at) for row in code.items(rows))
        return code.add_products(tile, vectors, [code.splat(lanes, factor)])

    return emitted(tile(tile, array, rows, types.intp, types.float32), emit)


@intrinsic
def add_pairs(_: Any, tile: Any, a: Any, a_rows: Any, b: Any, b_rows: Any, at: Any) -> Any:
    """`tile[i * len(b_rows) + j] + a[a_rows[i] + at :] * b[b_rows[j] + at :]`, for each i, j."""
    lanes = tile.dtype.lanes

    def emit(code: Emitter, tile: Any, a: Any, a_rows: Any, b: Any, b_rows: Any, at: Any) -> Any:
        rights = [code.load(lanes, b, row, at) for row in code.items(b_rows)]
        lefts = (code.load(lanes, a, row, at) for row in code.items(a_rows))
        return code.add_products(tile, lefts, rights)

    return emitted(tile(tile, a, a_rows, b, b_rows, types.intp), emit)


@intrinsic
def put(_: Any, array: Any, rows: Any, at: Any, tile: Any, onto: Any) -> Any:
    """Write `tile[i]` at `array[rows[i] + at :]` in turn, or add it when `onto`."""

    def emit(code: Emitter, array: Any, rows: Any, at: Any, vectors: Any, onto: Any) -> None:
        pairs = list(zip(code.items(rows), code.items(vectors), strict=True))
        with code.builder.if_else(onto) as (adding, writing):
            with adding:
                for row, vector in pairs:
                    before = code.load(tile.dtype.lanes, array, row, at)
                    code.store(code.builder.fadd(before, vector), array, row, at)
            with writing:
                for row, vector in pairs:
                    code.store(vector, array, row, at)

    return emitted(types.void(array, rows, types.intp, tile, types.boolean), emit)
