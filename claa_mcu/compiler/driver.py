"""The compiler's stages, in order."""

from collections.abc import Callable

from claa_mcu.compiler.cmsis_sources import with_cmsis_nn
from claa_mcu.compiler.emit import emit_library
from claa_mcu.compiler.library import Library
from claa_mcu.compiler.memory.liveness import Liveness
from claa_mcu.compiler.options import CompileOptions, Target
from claa_mcu.compiler.passes.branch_results import own_branch_results
from claa_mcu.compiler.passes.constant_channels import remove_constant_channels
from claa_mcu.compiler.passes.padding import fold_padding
from claa_mcu.compiler.selection import choose_kernels
from claa_mcu.compiler.support import check_support
from claa_mcu.graph.ir import Graph
from claa_mcu.graph.verify import verify


def compile_graph(graph: Graph, target: Target, options: CompileOptions) -> Library:
    """Compile a model to C. Raises ClaaError if it is unsupported or does not fit."""
    check_support(graph)
    for rewrite in _passes(options):
        graph = rewrite(graph)
        verify(graph)
    liveness = Liveness(graph)
    kernels, plan = choose_kernels(graph, liveness, target, options)
    files, layers = emit_library(graph, liveness, kernels, plan, options.name)
    library = Library(options.name, files, plan.size, layers)
    return with_cmsis_nn(library, options.cmsis_nn) if options.kernels == "cmsis-nn" else library


def _passes(options: CompileOptions) -> list[Callable[[Graph], Graph]]:
    if options.kernels == "cmsis-nn":
        # CMSIS-NN is the yardstick, so it runs the layers as the model gives them.
        return [own_branch_results]
    return [own_branch_results, fold_padding, *[remove_constant_channels] * options.remove_constant_channels]
