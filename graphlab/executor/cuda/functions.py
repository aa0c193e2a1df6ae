"""The functions of the loop language, in CUDA C++. Each gives what NumPy's ufunc gives."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphlab.executor.words import Unsupported, scalar_bits
from graphlab.ir.dtypes import BOOL, FLOAT16, FLOAT64, DType
from graphlab.ir.loops import Instruction

PRELUDE = r"""typedef long long word;
typedef unsigned long long uword;
template <int N> struct Words { word w[N]; };
#define HELPER __device__ __forceinline__
template <class T> HELPER T from_bits(word bits) {
  union { word bits; T value; } both = {bits};
  return both.value;
}
#ifdef __CUDA_ARCH__
HELPER float from_half(unsigned short h) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
  return x;
}
HELPER unsigned short to_half(float x) {
  unsigned short h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x));
  return h;
}
#endif
"""
"""What every kernel starts with. It includes no header, which keeps NVRTC quick."""

FETCH = "fetch"
"""One more function of the loop language: the element at an address, which is an int64."""

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_C_NAMES = {
    **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign", "exp")},
    **{name: name for name in ("expm1", "log", "log1p", "log2", "log10", "cbrt", "hypot", "erf")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "nextafter", "fmod")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "absolute": "fabs",
    "power": "pow",
    "multiply_add": "fma",
    "gamma": "tgamma",
    "gammaln": "lgamma",
}
_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_COMPARISONS |= {"greater": ">", "greater_equal": ">="}
_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*"}


# For each function, its forms by the kinds of the operands. {f} is the suffix of a C function.
# Integers wrap around, which C++ promises only for unsigned ones.
_FORMS: dict[str, dict[str, str]] = {
    **{name: {"fiub": f"{{0}} {sign} {{1}}"} for name, sign in _COMPARISONS.items()},
    **{
        name: {"fb": f"{{0}} {sign} {{1}}", "iu": f"(uword){{0}} {sign} (uword){{1}}"}
        for name, sign in _ARITHMETIC.items()
    },
    "where": {"fiub": "{0} ? {1} : {2}"},
    "divide": {"f": "{0} / {1}"},
    "floor_divide": {
        "u": "{1} == 0 ? 0 : {0} / {1}",
        "i": "{1} == 0 ? 0 : {1} == -1 ? (word)-(uword){0} : {0} / {1} - "
        "({0} % {1} != 0 && ({0} % {1} < 0) != ({1} < 0))",
    },
    "fmod": {"u": "{1} == 0 ? 0 : {0} % {1}", "i": "{1} == 0 || {1} == -1 ? 0 : {0} % {1}"},
    "negative": {"f": "-{0}", "iu": "-(uword){0}"},
    "absolute": {"i": "{0} < 0 ? -(uword){0} : (uword){0}", "ub": "{0}"},
    "maximum": {"f": "{0} > {1} || {0} != {0} ? {0} : {1}", "iub": "{0} > {1} ? {0} : {1}"},
    "minimum": {"f": "{0} < {1} || {0} != {0} ? {0} : {1}", "iub": "{0} < {1} ? {0} : {1}"},
    "logical_and": {"b": "{0} && {1}"},
    "logical_or": {"b": "{0} || {1}"},
    "logical_not": {"b": "!{0}"},
    "bitwise_and": {"iub": "{0} & {1}"},
    "bitwise_or": {"iub": "{0} | {1}"},
    "bitwise_xor": {"iub": "{0} ^ {1}"},
    "left_shift": {"iu": "(uword){1} < 8 * sizeof({0}) ? (uword){0} << {1} : 0"},
    "right_shift": {
        "u": "{1} < 8 * sizeof({0}) ? {0} >> {1} : 0",
        "i": "(uword){1} < 8 * sizeof({0}) ? {0} >> {1} : -({0} < 0)",
    },
    "invert": {"iu": "~{0}", "b": "!{0}"},
}
FUNCTIONS: dict[tuple[str, str], str] = {
    **{(name, "f"): f"{c_name}{{f}}({{all}})" for name, c_name in _C_NAMES.items()},
    **{
        (name, kind): form
        for name, forms in _FORMS.items()
        for kinds, form in forms.items()
        for kind in kinds
    },
}


def supports(instructions: Sequence[Instruction]) -> bool:
    """Whether all of the instructions can be printed."""
    if any(function == "nextafter" and dtype == FLOAT16 for function, dtype, _ in instructions):
        return False  # a step in the float that holds it would be rounded away
    return all(
        function in ("load", "parameter", "cast", FETCH)
        or (function, instructions[operands[-1]].dtype.kind) in FUNCTIONS
        for function, _, operands in instructions
    )


def held_type(dtype: DType) -> str:
    """The type of a variable. float16 is held in a float, and rounded after each instruction."""
    if dtype.kind in "iu":
        return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_INTEGERS[dtype.itemsize]}"
    return "bool" if dtype == BOOL else "double" if dtype == FLOAT64 else "float"


def apply(function: str, dtype: DType, taken: DType, *operands: str) -> str:
    """The expression for one instruction on variables, the last of which has the type `taken`."""
    if function == FETCH:
        return load(dtype, operands[0])
    if function != "cast":
        if (function, taken.kind) not in FUNCTIONS:
            raise Unsupported
        suffix = "" if taken == FLOAT64 else "f"
        text = FUNCTIONS[function, taken.kind].format(*operands, f=suffix, all=", ".join(operands))
    elif taken.kind == "f" and dtype.kind in "iu" and dtype != np.uint64:
        text = f"(word){operands[0]}"  # so that a narrow integer wraps around, as on the CPU
    else:
        text = operands[0]
    text = f"({held_type(dtype)})({text})"
    return f"from_half(to_half({text}))" if dtype == FLOAT16 else text


def load(dtype: DType, address: str) -> str:
    """The expression for the element at an address, which is a word."""
    return _held(dtype, f"*({_stored_type(dtype)}*)({address})")


def store(dtype: DType, address: str, value: str) -> str:
    """The statement that stores an element."""
    value = f"to_half({value})" if dtype == FLOAT16 else value
    return f"*({_stored_type(dtype)}*)({address}) = {value};"


def from_word(dtype: DType, word: str) -> str:
    """The expression for the number whose bits a word holds."""
    return _held(dtype, f"from_bits<{_stored_type(dtype)}>({word})")


def literal(value: np.generic) -> str:
    """The expression for a number, exactly."""
    return from_word(value.dtype, word_literal(value))


def word_literal(value: np.generic) -> str:
    """The expression for the word that holds a number's bits."""
    return f"(word){scalar_bits(value) % 2**64:#x}ull"


def _stored_type(dtype: DType) -> str:
    return {BOOL: "unsigned char", FLOAT16: "unsigned short"}.get(dtype) or held_type(dtype)


def _held(dtype: DType, stored: str) -> str:
    return {BOOL: f"({stored} != 0)", FLOAT16: f"from_half({stored})"}.get(dtype, stored)
