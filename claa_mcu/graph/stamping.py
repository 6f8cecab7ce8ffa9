"""A model's file with other metadata, and nothing else changed."""

import numpy as np

from claa_mcu.graph.metadata import METADATA_NAME, Metadata
from claa_mcu.graph.packing import pack_model, unpack_model


def restamped(content: bytes, metadata: Metadata) -> bytes:
    """For a file that already has our metadata."""
    model = unpack_model(content)
    for entry in model.metadata:
        if entry.name == METADATA_NAME.encode():
            model.buffers[entry.buffer].data = np.frombuffer(metadata.to_bytes(), np.uint8)
    return pack_model(model)
