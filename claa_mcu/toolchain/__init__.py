"""From generated C to an ELF file, or to a project for another tool."""
