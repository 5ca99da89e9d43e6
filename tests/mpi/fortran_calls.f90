! Fortran has its own MPI_IN_PLACE, MPI_BOTTOM, types and operation callbacks, and its bindings free their
! converted arrays as soon as a nonblocking call returns.
program fortran_calls
  use mpi
  implicit none
  integer, parameter :: length = 5000
  integer :: rank, ranks, error, request, operation, absolute, i
  integer(kind=MPI_ADDRESS_KIND) :: address(1)
  integer, volatile :: values(length)
  integer :: located(2), digits(2), joined(2)
  integer, allocatable :: counts(:), places(:), types(:)
  integer, allocatable, volatile :: sent(:), received(:)
  double complex :: number
  logical :: flag
  external :: append_digits

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  values = [(i + rank, i = 1, length)]
  call MPI_Allreduce(MPI_IN_PLACE, values, length, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call expect(all(values == [(i * ranks + ranks * (ranks - 1) / 2, i = 1, length)]), 'sum in place')

  number = dcmplx(1, rank)
  call MPI_Scan(MPI_IN_PLACE, number, 1, MPI_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD, error)
  call expect(nint(real(number)) == rank + 1 .and. nint(aimag(number)) == rank * (rank + 1) / 2, 'complex scan')

  flag = rank == ranks - 1
  call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, error)
  call expect(flag, 'logical or')

  located = [min(rank, 1), rank]
  call MPI_Allreduce(MPI_IN_PLACE, located, 1, MPI_2INTEGER, MPI_MAXLOC, MPI_COMM_WORLD, error)
  call expect(all(located == min(ranks - 1, 1)), 'maxloc')

  digits = [rank + 1, 10]
  call MPI_Op_create(append_digits, .false., operation, error)
  call MPI_Iallreduce(digits, joined, 1, MPI_2INTEGER, operation, MPI_COMM_WORLD, request, error)
  call MPI_Op_free(operation, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_F_sync_reg(joined)
  call expect(joined(1) == sum([(i * 10**(ranks - i), i = 1, ranks)]), 'non-commutative operation')

  values = rank
  call MPI_Get_address(values, address(1), error)
  call MPI_Type_create_hindexed(1, [length], address, MPI_INTEGER, absolute, error)
  call MPI_Type_commit(absolute, error)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, ranks - 1, MPI_COMM_WORLD, error)
  call MPI_Type_free(absolute, error)
  call expect(all(values == ranks - 1), 'MPI_BOTTOM')

  allocate(counts(ranks), places(ranks), types(ranks), sent(ranks), received(ranks))
  counts(:) = [(1, i = 1, ranks)]
  places(:) = [(4 * (ranks - i), i = 1, ranks)]
  types(:) = [(MPI_INTEGER, i = 1, ranks)]
  sent(:) = [(100 * rank + ranks - i, i = 1, ranks)]
  received(:) = counts
  call MPI_Ialltoallw(sent, counts, places, types, received, counts, places, types, MPI_COMM_WORLD, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call expect(all(received == [(100 * (ranks - i) + rank, i = 1, ranks)]), 'ialltoallw')

  call MPI_Finalize(error)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'rank', rank, 'has a wrong result: ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine

end program

! An element is a decimal number and ten to the power of its length.
subroutine append_digits(left, right, count, datatype)
  use mpi
  implicit none
  integer, intent(in) :: count, datatype, left(2, count)
  integer, intent(inout) :: right(2, count)
  if (datatype /= MPI_2INTEGER) error stop 'the operation got another datatype'
  right(1, :) = left(1, :) * right(2, :) + right(1, :)
  right(2, :) = left(2, :) * right(2, :)
end subroutine
