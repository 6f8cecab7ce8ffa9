"""The names that the TFLite schema gives to operators and their option tables."""

from ai_edge_litert import schema_py_generated as schema

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}

_TABLES = {name.upper(): name for name in vars(schema.BuiltinOptions) if name.endswith("Options")}
# Operators whose table is not named after them.
_SHARED_TABLES = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(
        ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ALL", "REDUCE_ANY"), "ReducerOptions"
    ),
    "L2_NORMALIZATION": "L2NormOptions",
}


def options_table(kind: str) -> str | None:
    return _SHARED_TABLES.get(kind) or _TABLES.get(f"{kind.replace('_', '')}OPTIONS")
