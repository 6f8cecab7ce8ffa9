"""The compiler's stages, in order."""

from collections.abc import Callable

from claa_mcu.compiler.cmsis_sources import with_cmsis_nn
from claa_mcu.compiler.emit import emit_library
from claa_mcu.compiler.library import Library
from claa_mcu.compiler.memory.liveness import Liveness
from claa_mcu.compiler.options import CompileOptions, Target
from claa_mcu.compiler.passes.branch_results import own_branch_results
from claa_mcu.compiler.passes.constant_channels import remove_constant_channels
from claa_mcu.compiler.passes.dead_code import remove_dead_code
from claa_mcu.compiler.passes.dilation import fuse_dilations
from claa_mcu.compiler.passes.gates import fuse_gates
from claa_mcu.compiler.passes.layer_norm import fuse_layer_norms
from claa_mcu.compiler.passes.merged_routes import merge_routes
from claa_mcu.compiler.passes.padding import fold_padding
from claa_mcu.compiler.passes.products import lower_products
from claa_mcu.compiler.passes.routes import route_moves
from claa_mcu.compiler.passes.specialize import specialize
from claa_mcu.compiler.passes.tables import tabulate
from claa_mcu.compiler.passes.transposed_convolution import lower_transposed_convolutions
from claa_mcu.compiler.selection import choose_kernels
from claa_mcu.graph.ir import Graph
from claa_mcu.graph.verify import verify


def compile_graph(graph: Graph, target: Target, options: CompileOptions) -> Library:
    """Compile a model to C. Raises ClaaError if it is unsupported or does not fit."""
    for rewrite in _passes(target, options):
        graph = rewrite(graph)
        verify(graph)
    liveness = Liveness(graph)
    kernels, plan = choose_kernels(graph, liveness, target, options)
    library = emit_library(graph, liveness, kernels, plan, options.name)
    return with_cmsis_nn(library, options.cmsis_nn) if options.kernels == "cmsis-nn" else library


def _passes(target: Target, options: CompileOptions) -> list[Callable[[Graph], Graph]]:
    # CMSIS-NN is the yardstick, so it runs the convolutions as the model gives them.
    is_ours = options.kernels != "cmsis-nn"
    return [
        specialize,
        *[fold_padding, fuse_dilations] * is_ours,
        lower_transposed_convolutions,
        lower_products,
        route_moves,
        tabulate,
        *[fuse_layer_norms] * (options.kernels != "portable" and target.has_dsp),
        remove_dead_code,
        merge_routes,
        *[remove_constant_channels] * (is_ours and options.remove_constant_channels),
        *[fuse_gates] * is_ours,
        own_branch_results,
    ]
