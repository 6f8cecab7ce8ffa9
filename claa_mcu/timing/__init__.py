"""The timing model of the Cortex-M7. Its cycles are modelled, never measured."""
