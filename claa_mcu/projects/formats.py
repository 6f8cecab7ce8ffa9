"""The compiled library, wrapped for CMake, Arduino, ESP-IDF or PlatformIO."""

from dataclasses import dataclass, replace
from pathlib import Path

from claa_mcu.boards import Board
from claa_mcu.compiler.driver import compile_graph
from claa_mcu.compiler.library import Library
from claa_mcu.compiler.options import ANY_CORE, CompileOptions
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph
from claa_mcu.projects import Format
from claa_mcu.projects.known_answers import known_answers
from claa_mcu.resources import render
from claa_mcu.toolchain.firmware import chip_sources, include_folders, room_for_model, stream_flags


@dataclass(frozen=True)
class _Layout:
    """Where the library goes, and each other file's template."""

    library_folder: str
    files: dict[str, str]


_LAYOUTS = {
    "cmake": _Layout("src", {"CMakeLists.txt": "cmake/CMakeLists.txt", "test/main.c": "common/main.c"}),
    "arduino": _Layout(
        "src",
        {"library.properties": "arduino/library.properties", "examples/SelfTest/SelfTest.ino": "arduino/SelfTest.ino"},
    ),
    "esp-idf": _Layout(
        "src",
        {
            "CMakeLists.txt": "esp-idf/CMakeLists.txt",
            "idf_component.yml": "esp-idf/idf_component.yml",
            "examples/self_test/CMakeLists.txt": "esp-idf/example_CMakeLists.txt",
            "examples/self_test/main/CMakeLists.txt": "esp-idf/main_CMakeLists.txt",
            "examples/self_test/main/main.c": "common/main.c",
        },
    ),
    "platformio": _Layout(
        "lib/{name}/src",
        {
            "platformio.ini": "platformio/platformio.ini",
            "core_flags.py": "platformio/core_flags.py",
            "src/main.c": "platformio/main.c",
        },
    ),
}


def library_project(
    format: Format, model_path: Path, graph: Graph, board: Board, options: CompileOptions
) -> dict[str, str]:
    if format == "platformio" and not (board.firmware and board.firmware.platformio):
        raise ClaaError(
            f"{board.name} has no firmware with a PlatformIO name; choose a board that has, "
            "or put a `--format arduino` export in the lib folder of your own project"
        )
    name, room = options.name, room_for_model(board)
    library = portable = compile_graph(graph, room, options)
    sources = dict(library.files)
    if room.has_dsp:
        portable = compile_graph(graph, ANY_CORE, replace(options, kernels="portable"))
        sources = _either(library, portable)
    values = {
        "format": format,
        "name": name,
        "graph": graph,
        "board": board,
        "answers": known_answers(model_path, graph),
        "has_dsp": room.has_dsp,
        "arena_bytes": library.arena_bytes,
        "portable_arena_bytes": portable.arena_bytes,
        "stream_flags": stream_flags(board),
        "include_folders": include_folders(board),
    }
    sources |= {f"{name}_self_test.{end}": render(f"export/common/self_test.{end}.j2", **values) for end in "ch"}

    layout = _LAYOUTS[format]
    templates = {"README.md": f"{format}/README.md", **layout.files}
    files = {path: render(f"export/{template}.j2", **values) for path, template in templates.items()}
    files |= {f"{layout.library_folder.format(name=name)}/{path}": text for path, text in sources.items()}
    if format == "platformio":
        files |= {f"src/{path}": text for path, text in chip_sources(board, name).items()}
    return files


def _either(dsp: Library, portable: Library) -> dict[str, str]:
    """Both versions, behind a header and a source file that pick one when they are compiled."""
    name = dsp.name
    files = {f"{name}.{end}": render(f"export/common/choice.{end}.j2", name=name) for end in "ch"}
    for folder, library in (("dsp", dsp), ("portable", portable)):
        for path, text in library.files.items():
            files[f"{folder}/{f'{name}_layers.h' if path == f'{name}.c' else path}"] = text
    return files
