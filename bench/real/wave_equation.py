"""Steps the wave equation on a tetrahedral mesh with DOLFINx, explicitly and with a lumped mass matrix."""

import numpy
import ufl
from dolfinx import fem, la, mesh
from mpi4py import MPI

CELLS, STEPS, TIME_STEP = 16, 600, 0.005

world = MPI.COMM_WORLD
cube = mesh.create_unit_cube(world, CELLS, CELLS, CELLS, ghost_mode=mesh.GhostMode.none)
space = fem.FunctionSpace(cube, ("Lagrange", 1))
height, force, mass = fem.Function(space), fem.Function(space), fem.Function(space)
test = ufl.TestFunction(space)
owned = slice(space.dofmap.index_map.size_local)


def assemble(function, form):
    function.x.array[:] = 0
    fem.assemble_vector(function.x.array, form)
    function.x.scatter_reverse(la.ScatterMode.add)


assemble(mass, fem.form(test * ufl.dx))
stiffness = fem.form(ufl.inner(ufl.grad(height), ufl.grad(test)) * ufl.dx)
height.interpolate(lambda x: numpy.exp(-20 * ((x[0] - 0.3) ** 2 + (x[1] - 0.4) ** 2 + (x[2] - 0.6) ** 2)))
velocity = numpy.zeros(owned.stop)
energies = []
for step in range(STEPS):
    assemble(force, stiffness)
    velocity -= TIME_STEP * force.x.array[owned] / mass.x.array[owned]
    height.x.array[owned] += TIME_STEP * velocity
    height.x.scatter_forward()
    if step % 50 == 0:
        energies.append(world.allreduce(float((mass.x.array[owned] * velocity**2).sum()) / 2))
if world.rank == 0:
    print("result", *energies)
