"""Our own kernels for cores with the Armv7E-M DSP instructions, each specialised to its layer."""
