"""Diffuses a real field of 128^3 points with mpi4py-fft: a forward and a backward transform for each step."""

import numpy
from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

SIDE, STEPS = 128, 20

world = MPI.COMM_WORLD
# Measured plans would differ from job to job.
transform = PFFT(world, [SIDE] * 3, dtype=float, planner_effort="FFTW_ESTIMATE")
field = newDistArray(transform, False)
x, y, z = numpy.ogrid[transform.local_slice(False)]
start = numpy.sin(0.01 * x * y + 0.3 * z) + numpy.cos(0.02 * y * z + 0.2 * x)
field[:] = start
kx, ky, kz = (numpy.minimum(index, SIDE - index) for index in numpy.ogrid[transform.local_slice(True)])
damping = numpy.exp(-1e-5 * (kx**2 + 2 * ky**2 + 3 * kz**2))

# MPI_Pcontrol marks the loop for bench/programs.
world.Barrier()
MPI.Pcontrol(1)
for _ in range(STEPS):
    spectrum = transform.forward(field)
    spectrum *= damping
    transform.backward(spectrum, field)
world.Barrier()
MPI.Pcontrol(0)

overlap = world.reduce(float((field * start).sum()))
if world.rank == 0:
    print("result", overlap)
