"""Thumb-2 routines for the native kernels: written with unlimited registers, then allocated and scheduled."""
