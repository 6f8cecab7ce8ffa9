"""The one reader of `.tflite` files. It trusts no length, index or offset in them."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.errors import ClaaError
from claa_mcu.graph import limits
from claa_mcu.graph.foreign import SAVED_MODEL, explain_foreign
from claa_mcu.graph.ir import ABSENT, Array, Graph, Operator, Region, Tensor
from claa_mcu.graph.metadata import METADATA_NAME, Metadata
from claa_mcu.graph.schema_names import OPERATOR_NAMES, options_table
from claa_mcu.graph.stored_tensor import read_tensor
from claa_mcu.graph.verify import verify

# What the flatbuffer classes raise when an offset or a length points outside the file.
_DAMAGE = (struct.error, AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)

Tensors = tuple[Tensor, ...]


def read_model(path: str | Path) -> Graph:
    """Read and check a `.tflite` file."""
    try:
        return parse_model(_content(Path(path)))
    except OSError as error:
        raise ClaaError(f"cannot read {path}: {error.strerror}; name a .tflite file") from error
    except ClaaError as error:
        raise ClaaError(f"{path}: {error}") from error


def _content(path: Path) -> bytes:
    if path.is_dir():
        raise ClaaError(SAVED_MODEL)
    limits.FILE_BYTES.check(path.stat().st_size)
    if not path.is_file():
        raise ClaaError("this is a device or a pipe; name a .tflite file")
    return path.read_bytes()


def parse_model(content: bytes) -> Graph:
    """Read and check the bytes of a `.tflite` file."""
    if content[4:8] != b"TFL3":
        raise ClaaError(explain_foreign(content))
    with damage_refused():
        graph = _Reader(content).graph()
    verify(graph)
    return graph


@contextmanager
def damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ClaaError("the file is cut short or damaged; copy or export it again") from error


def _entry(vector: Callable[[int], Any], length: int, index: int) -> Any:
    """The generated accessors check no index."""
    if not 0 <= index < length:
        raise IndexError(index)
    return vector(index)


def _options(stored: Any, kind: str) -> dict[str, Any]:
    """Every field of the operator's own table, at its default if the file has no such table."""
    if (name := options_table(kind)) is None:
        return {}
    is_present = stored.BuiltinOptionsType() == getattr(schema.BuiltinOptions, name)
    table = schema.BuiltinOptionsCreator(stored.BuiltinOptionsType(), stored.BuiltinOptions()) if is_present else None
    return vars(table or getattr(schema, f"{name}T")())


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._model = content, schema.Model.GetRootAs(content, 0)
        self._spent: Counter[limits.Limit] = Counter()
        self._handles: dict[Tensor, str] = {}
        self._variables: dict[str, Tensor] = {}

    def graph(self) -> Graph:
        main = self._subgraph(0)
        self._spend(limits.TENSORS, main.InputsLength())
        inputs = tuple(
            replace(self._tensor(main, at), data=None, is_variable=False) for at in self._items(main.InputsAsNumpy())
        )
        return Graph(inputs, self._region(0, inputs, depth=0), self._metadata())

    def _spend(self, limit: limits.Limit, count: int) -> None:
        """Counts are of what is read, not of what is stored: a small file can point at the same bytes many times."""
        self._spent[limit] += count
        limit.check(self._spent[limit])

    def _items(self, vector: Array | int) -> list[Any]:
        """The accessors give 0 for a vector that is not there."""
        if isinstance(vector, int):
            return []
        self._spend(limits.LIST_ENTRIES, len(vector))
        return vector.tolist()

    def _text(self, stored: bytes | None) -> str:
        self._spend(limits.LIST_ENTRIES, len(stored or b""))
        return (stored or b"").decode(errors="replace")

    def _subgraph(self, index: int) -> Any:
        return _entry(self._model.Subgraphs, self._model.SubgraphsLength(), index)

    def _buffer(self, index: int) -> Array:
        stored = _entry(self._model.Buffers, self._model.BuffersLength(), index)
        if stored.Offset() > 1:
            return np.frombuffer(self._content, np.uint8, stored.Size(), stored.Offset())
        return stored.DataAsNumpy() if stored.DataLength() else np.empty(0, np.uint8)

    def _metadata(self) -> Metadata:
        self._spend(limits.TENSORS, self._model.MetadataLength())
        for entry in map(self._model.Metadata, range(self._model.MetadataLength())):
            if self._text(entry.Name()) == METADATA_NAME:
                return Metadata.from_bytes(bytes(self._items(self._buffer(entry.Buffer()))))
        return Metadata()

    def _tensor(self, subgraph: Any, index: int) -> Tensor:
        stored = _entry(subgraph.Tensors, subgraph.TensorsLength(), index)
        return read_tensor(stored, self._text(stored.Name()), self._buffer(stored.Buffer()), self._items)

    def _region(self, index: int, arguments: Sequence[Tensor], depth: int) -> Region:
        """Read a subgraph with the caller's tensors standing in for its inputs."""
        limits.NESTING.check(depth)
        subgraph = self._subgraph(index)
        self._spend(limits.OPERATORS, subgraph.OperatorsLength())
        self._spend(limits.TENSORS, subgraph.TensorsLength())
        tensors = {-1: ABSENT, **dict(zip(self._items(subgraph.InputsAsNumpy()), arguments, strict=True))}

        def look_up(vector: Array | int, are_written: bool = False) -> Tensors:
            indices = self._items(vector)
            while indices[-1:] == [-1]:
                indices.pop()
            for at in indices:
                if at not in tensors:
                    tensor = self._tensor(subgraph, at)
                    # An empty constant, such as the shape of a scalar, has no buffer to tell it by.
                    is_empty_constant = not (tensor.size or are_written)
                    tensors[at] = tensor.holding(np.empty(tensor.shape)) if is_empty_constant else tensor
            return tuple(tensors[at] for at in indices)

        operators = [
            self._operator(stored, look_up(stored.InputsAsNumpy()), look_up(stored.OutputsAsNumpy(), True), depth)
            for stored in map(subgraph.Operators, range(subgraph.OperatorsLength()))
        ]
        return Region(tuple(filter(None, operators)), look_up(subgraph.OutputsAsNumpy()))

    def _kind(self, stored: Any) -> str:
        code = _entry(self._model.OperatorCodes, self._model.OperatorCodesLength(), stored.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        kind = OPERATOR_NAMES.get(number, f"operator number {number}")
        return f"CUSTOM {self._text(code.CustomCode())[:60]!a}" if kind == "CUSTOM" else kind

    def _operator(self, stored: Any, inputs: Tensors, outputs: Tensors, depth: int) -> Operator | None:
        """None for a VAR_HANDLE, which only names a variable."""
        kind = self._kind(stored)
        options = _options(stored, kind)
        match kind, inputs, outputs:
            case "IF", _, _:
                branches = (options["thenSubgraphIndex"], options["elseSubgraphIndex"])
                regions = tuple(self._region(branch, inputs[1:], depth + 1) for branch in branches)
                return Operator(kind, inputs[:1], outputs, regions=regions)
            case "CALL_ONCE", _, _:
                return Operator(kind, inputs, outputs, {}, (self._region(options["initSubgraphIndex"], (), depth + 1),))
            case "VAR_HANDLE", (), (handle,):
                self._handles[handle] = f"{self._text(options['container'])}/{self._text(options['sharedName'])}"
                return None
            case "READ_VARIABLE", (handle,), (value,):
                return Operator(kind, (self._variable(handle, value),), outputs)
            case "ASSIGN_VARIABLE", (handle, value), ():
                return Operator(kind, (value,), (self._variable(handle, value),))
            case "READ_VARIABLE" | "ASSIGN_VARIABLE" | "VAR_HANDLE", _, _:
                raise ValueError("the wrong number of operands")
        return Operator(kind, inputs, outputs, options)

    def _variable(self, handle: Tensor, value: Tensor) -> Tensor:
        """The state behind a handle. It takes the form of the first value that is read from it or assigned to it."""
        name = self._handles[handle]
        if name not in self._variables:
            self._variables[name] = Tensor(name, value.shape, value.dtype, value.quantization, is_variable=True)
        return self._variables[name]
