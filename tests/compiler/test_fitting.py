"""Memory plans, and the choice of kernels when RAM or flash is short."""

import pytest

from claa_mcu.boards import load_board
from claa_mcu.errors import ClaaError
from claa_mcu.toolchain.firmware import link_firmware, room_for_model
from claa_mcu.toolchain.image import read_image
from tests.support import layers
from tests.support.layers import between, pick
from tests.support.running import assert_exact, compile_model
from tools.synthetic.network import Network


def stack_of_convolutions():
    net = Network()
    x = net.input((1, 24, 24, 32))
    for _ in range(3):
        x = net.convolve(x, 32, (3, 3))
    return net.tflite([x])


def flash_of(library):
    return sum(layer.flash_bytes for layer in library.layers)


def test_outputs_overwrite_their_inputs_when_ram_is_the_goal(tmp_path):
    library = assert_exact(stack_of_convolutions(), tmp_path, optimize="ram")
    assert library.arena_bytes < 1.7 * 24 * 24 * 32 < compile_model(stack_of_convolutions()).arena_bytes


def test_leaner_kernels_are_taken_when_ram_is_short(tmp_path):
    library = assert_exact(stack_of_convolutions(), tmp_path, room={"ram_bytes": 30_000})
    assert library.arena_bytes <= 30_000 < compile_model(stack_of_convolutions()).arena_bytes


def test_only_a_real_lack_of_ram_brings_the_slow_kernel():
    net = Network()
    model = net.tflite([net.convolve(net.input((1, 2, 6, 512)), 16, (3, 3))])
    kernels = [compile_model(model, room).layers[0].kernel for room in (None, {"ram_bytes": 12_000})]
    assert kernels == ["direct product", "portable convolution"]


def test_flash_estimates_are_not_below_the_linked_size(tmp_path):
    net = Network()
    model = net.tflite([make(net) for make in layers.WEIGHTED for _ in range(6)])
    library, board = compile_model(model), load_board()
    linked = len(read_image(link_firmware(library, board, tmp_path)).content)
    assert linked <= flash_of(library) + board.flash_bytes - room_for_model(board).flash_bytes


def test_leaner_kernels_are_taken_when_flash_is_short(tmp_path):
    library = assert_exact(stack_of_convolutions(), tmp_path, room={"flash_bytes": 45_000})
    assert flash_of(library) <= 45_000 < flash_of(compile_model(stack_of_convolutions()))
    assert not any(layer.kernel.startswith("portable") for layer in library.layers)


@pytest.mark.parametrize(("room", "memory"), [({"ram_bytes": 9000}, "RAM"), ({"flash_bytes": 9000}, "flash")])
def test_a_model_that_cannot_fit_is_told_how_much_is_missing_and_where(room, memory):
    with pytest.raises(ClaaError, match=rf"bytes of {memory}, [\d,]+ more than the board has.*CONV_2D"):
        compile_model(stack_of_convolutions(), room)


@pytest.mark.parametrize("optimize", ["speed", "ram"])
@pytest.mark.parametrize("seed", range(2))
def test_tangled_graphs_never_lose_a_needed_value(seed, optimize, force_kernels, tmp_path):
    force_kernels(seed)
    net = Network(seed)
    values = [net.input((1, 9, 7, 4))]
    for _ in range(30):
        source = pick(net, values[-1], values[-1], pick(net, *values))
        partner = pick(net, *(value for value in values if value.shape == source.shape))
        values.append(
            pick(
                net,
                lambda x=source: net.convolve(x, 4 * between(net, 1, 3), pick(net, (1, 1), (3, 3))),
                lambda x=source: net.convolve(x, x.shape[3], (3, 3), depthwise=True),
                lambda x=source, y=partner: net.binary("ADD", x, y),
                lambda x=source: net.reshape(x, x.shape),
            )()
        )
    assert_exact(net.tflite(values[-1:3:-5]), tmp_path, optimize=optimize)


def test_the_same_model_gives_the_same_files():
    assert compile_model(stack_of_convolutions()).files == compile_model(stack_of_convolutions()).files
