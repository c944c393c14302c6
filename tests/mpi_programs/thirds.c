/*
 * Usage: thirds SECONDS WORK_OF_RANK_0 WORK_OF_RANK_1 [echo]
 * Two ranks take turns to compute and to gather (or echo a message), and time that themselves. Rank 0 says
 * when each third of the time begins. At the end each prints a line of JSON for each third.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define STALL_SECONDS 0.1

struct third {
    double calls, seconds, stalls, wall_seconds;
};

static void compute(long steps)
{
    volatile double sum = 0;
    for (long i = 0; i < steps; i++)
        sum = sum + 1;
}

/* With one packet in flight, only a timer can reveal its loss. */
static void echo(int rank, int *message)
{
    if (rank == 0)
        MPI_Send(message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(message, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, told[2] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long work = strtol(argv[2 + rank], NULL, 10);
    double seconds = strtod(argv[1], NULL), began = MPI_Wtime(), last = began;
    struct third thirds[3] = {0};
    for (int index = 0; told[0] < 3; index = told[0]) {
        compute(work);
        double before = MPI_Wtime();
        int by_own_clock = (int)((before - began) / seconds * 3);
        told[0] = by_own_clock;
        if (argc > 4)
            echo(rank, told);
        else
            MPI_Allgather(&by_own_clock, 1, MPI_INT, told, 1, MPI_INT, MPI_COMM_WORLD);
        double after = MPI_Wtime();
        thirds[index].calls++;
        thirds[index].seconds += after - before;
        thirds[index].stalls += after - before >= STALL_SECONDS;
        thirds[index].wall_seconds += after - last;
        last = after;
        if (rank == 0 && told[0] != index && told[0] < 3) {
            printf("third %d\n", told[0]);
            fflush(stdout);
        }
    }
    for (int i = 0; i < 3; i++) {
        printf("{\"rank\": %d, \"third\": %d, \"calls\": %.0f, \"seconds\": %f, \"stalls\": %.0f, "
               "\"wall_seconds\": %f}\n",
               rank, i, thirds[i].calls, thirds[i].seconds, thirds[i].stalls, thirds[i].wall_seconds);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
