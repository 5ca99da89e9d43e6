/* Debian's Open MPI 4.1 leaves this header out. op.h needs one conversion from it. */
#pragma once

#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))
