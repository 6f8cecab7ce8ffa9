/* CMSIS-NN includes <math.h>, and its integer kernels need nothing from it. */
