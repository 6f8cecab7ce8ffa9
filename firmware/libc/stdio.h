/* CMSIS-NN includes <stdio.h>, and its integer kernels need nothing from it. */
