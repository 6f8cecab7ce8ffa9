"""From a graph to a static, heap-free C library. `driver` lists the stages."""
