"""Solves Poisson's equation on a cube with PETSc, several times. Takes -side N, -solves N and PETSc's own options."""

import sys

import numpy
import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc

options = PETSc.Options()
side = options.getInt("side")
size = side**3
first, last = PETSc.Vec().createMPI(size).getOwnershipRange()
rows = numpy.arange(first, last, dtype=PETSc.IntType)

# The seven-point stencil. PETSc ignores the negative columns, which stand for points outside the cube.
columns = [rows]
for stride in (1, side, side**2):
    position = rows // stride % side
    columns += [numpy.where(position > 0, rows - stride, -1), numpy.where(position < side - 1, rows + stride, -1)]
matrix = PETSc.Mat().createAIJ((size, size), nnz=(7, 7))
matrix.setValuesRCV(rows[:, None], numpy.column_stack(columns), numpy.tile([6.0] + [-1.0] * 6, (len(rows), 1)))
matrix.assemble()

solution, load = matrix.createVecs()
norms = []
for solve in range(options.getInt("solves")):
    load.array[:] = 1 + numpy.sin(rows * (0.1 + solve))
    # A new solver each time, so that a multigrid hierarchy is built each time.
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-8)
    solver.setFromOptions()
    solver.solve(load, solution)
    assert solver.getConvergedReason() > 0
    solver.destroy()
    norms.append(solution.norm())
PETSc.Sys.Print("result", *norms)
