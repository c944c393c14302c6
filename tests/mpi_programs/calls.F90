! The calls of calls.c, through mpif.h or, with -DMODULE or -DF08, through a module.
program calls
#if defined(F08)
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: status, statuses(2)
#else
#if defined(MODULE)
    use mpi
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: requests(2), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
#endif
    integer :: rank, other, both(2), total, round, error, level
    integer, volatile :: got
    logical :: flag

#if defined(MODULE)
    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
#else
    call MPI_Init(error)
#endif
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    other = 1 - rank
    do round = 1, 10
        if (rank == 0) then
            call MPI_Send(rank, 1, MPI_INTEGER, other, 1, MPI_COMM_WORLD, error)
        else
            call MPI_Recv(got, 1, MPI_INTEGER, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        end if
        error = -1
        call MPI_Sendrecv(rank, 1, MPI_INTEGER, other, 2, got, 1, MPI_INTEGER, other, 2, MPI_COMM_WORLD, &
                          status, error)
        if (got /= other .or. error /= MPI_SUCCESS) error stop 9
        call MPI_Irecv(got, 1, MPI_INTEGER, other, 3, MPI_COMM_WORLD, requests(1), error)
        call MPI_Isend(rank, 1, MPI_INTEGER, other, 3, MPI_COMM_WORLD, requests(2), error)
        call MPI_Waitall(2, requests, statuses, error)
        call MPI_Test(requests(1), flag, status, error)
        call MPI_Ibarrier(MPI_COMM_WORLD, requests(1), error)
        call MPI_Wait(requests(1), status, error)
        call MPI_Allgather(rank, 1, MPI_INTEGER, both, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
        total = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        call MPI_Bcast(got, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
#if defined(F08)
        call MPI_Barrier(MPI_COMM_WORLD)
#else
        call MPI_Barrier(MPI_COMM_WORLD, error)
#endif
        if (.not. flag .or. both(2) /= 1 .or. total /= 3 .or. got /= 1) error stop 9
    end do
    call MPI_Finalize(error)
end program
