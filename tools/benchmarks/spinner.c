/*
 * A rank: repeats a fixed piece of work for SECONDS, on the CPU that it is given. It prints the share of that
 * time by which pieces ran late, and its longest interruption in seconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define STEPS_IN_A_PIECE 200
#define INTERRUPTION_SECONDS 20e-6 /* well above a piece, and above the timer tick */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    volatile double sum = 0;
    double seconds = strtod(argv[1], NULL), began = now(), lost = 0, longest = 0;
    for (double last = began; last - began < seconds;) {
        for (int i = 0; i < STEPS_IN_A_PIECE; i++)
            sum = sum * 0.5 + 1;
        double took = now() - last;
        last += took;
        lost += took > INTERRUPTION_SECONDS ? took : 0;
        longest = took > longest ? took : longest;
    }
    printf("%g %g\n", lost / seconds, longest);
    return EXIT_SUCCESS;
}
