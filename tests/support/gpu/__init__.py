"""A mock GPU: the driver's libraries under the real PyCUDA, cuda-bindings and PyNvVideoCodec."""
