"""A `.tflite` file as the schema's mutable objects, and back, for the tools that edit one."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def unpack_model(content: bytes) -> Any:
    model = schema.ModelT.InitFromPackedBuf(content)
    # A buffer with an offset lies after the flatbuffer, where packing would leave it behind.
    model.buffers = [
        schema.BufferT(np.frombuffer(content, np.uint8, b.size, b.offset) if b.offset > 1 else b.data)
        for b in model.buffers
    ]
    return model


def pack_model(model: Any) -> bytes:
    model.buffers = [_AlignedBuffer(buffer.data) for buffer in model.buffers]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _AlignedBuffer(schema.BufferT):
    """The generated packer ignores the schema's alignment, and LiteRT then complains on standard error."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, 0 if self.data is None else len(self.data))
        return super().Pack(builder)
