/* CMSIS-NN includes <stdlib.h>, and its integer kernels need nothing from it. */
