/* An input for hot_lines.py and unused_parameters.py: the longest Collatz sequence that starts below a limit. */
#include <stdio.h>
#include <stdlib.h>

static long next(long n, int verbose) {
    if (n % 2 == 0)
        return n / 2;
    return 3 * n + 1;
}

static int steps(long n, int depth, int verbose) {
    if (n == 1)
        return 0;
    return 1 + steps(next(n, verbose), depth, verbose);
}

int main(int argc, char **argv) {
    int limit = argc > 1 ? atoi(argv[1]) : 1000, best = 1, most = 0;
    for (int start = 1; start < limit; start++) {
        int count = steps(start, 0, argc > 2);
        if (count > most)
            best = start, most = count;
    }
    printf("%d takes %d steps\n", best, most);
    return 0;
}
