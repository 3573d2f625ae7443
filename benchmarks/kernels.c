/* Varied kernels for benchmarks/backend.py. Each `run_*` sets up its own data and returns a checksum. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state >> 33;
}

int64_t run_matmul(int n) {
    double *a = malloc(sizeof(double) * n * n), *b = malloc(sizeof(double) * n * n);
    double *c = malloc(sizeof(double) * n * n), total = 0;
    for (int i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 5;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
    for (int i = 0; i < n * n; i++) total += c[i];
    free(a), free(b), free(c);
    return total;
}

int64_t run_sieve(int n) {
    char *composite = calloc(n + 1, 1);
    int64_t count = 0;
    for (int64_t i = 2; i <= n; i++) {
        if (composite[i]) continue;
        count++;
        for (int64_t j = i * i; j <= n; j += i) composite[j] = 1;
    }
    free(composite);
    return count;
}

static int64_t fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int64_t run_fibonacci(int n) { return fibonacci(n); }

int64_t run_mandelbrot(int n) {
    int64_t total = 0;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            double cr = 3.0 * column / n - 2, ci = 2.0 * row / n - 1, x = 0, y = 0;
            int step = 0;
            for (; step < 100 && x * x + y * y < 4; step++) {
                double next = x * x - y * y + cr;
                y = 2 * x * y + ci;
                x = next;
            }
            total += step;
        }
    return total;
}

static void quicksort(int *items, int low, int high) {
    while (low < high) {
        int pivot = items[low + (high - low) / 2], i = low, j = high;
        while (i <= j) {
            while (items[i] < pivot) i++;
            while (items[j] > pivot) j--;
            if (i <= j) {
                int held = items[i];
                items[i++] = items[j];
                items[j--] = held;
            }
        }
        quicksort(items, low, j);
        low = i;
    }
}

int64_t run_quicksort(int n) {
    int *items = malloc(sizeof(int) * n);
    uint64_t state = 1, sum = 0;
    for (int i = 0; i < n; i++) items[i] = next_random(&state);
    quicksort(items, 0, n - 1);
    for (int i = 0; i < n; i++) sum = sum * 31 + items[i];
    free(items);
    return sum;
}

int64_t run_crc32(int n) {
    uint32_t table[256], crc = ~0u;
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t entry = i;
        for (int bit = 0; bit < 8; bit++) entry = entry & 1 ? 0xedb88320u ^ (entry >> 1) : entry >> 1;
        table[i] = entry;
    }
    for (int i = 0; i < n; i++) crc = table[(crc ^ (i * 7)) & 255] ^ (crc >> 8);
    return ~crc;
}

struct body { double position[3], velocity[3], mass; };

int64_t run_nbody(int steps) {
    struct body bodies[8];
    for (int i = 0; i < 8; i++) {
        bodies[i].mass = 1 + i;
        for (int d = 0; d < 3; d++) bodies[i].position[d] = i * (d + 1) % 5 + i, bodies[i].velocity[d] = 0;
    }
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < 8; i++)
            for (int j = i + 1; j < 8; j++) {
                double delta[3], square = 0.1;
                for (int d = 0; d < 3; d++) {
                    delta[d] = bodies[i].position[d] - bodies[j].position[d];
                    square += delta[d] * delta[d];
                }
                double pull = 1e-5 / (square * sqrt(square));
                for (int d = 0; d < 3; d++) {
                    bodies[i].velocity[d] -= delta[d] * bodies[j].mass * pull;
                    bodies[j].velocity[d] += delta[d] * bodies[i].mass * pull;
                }
            }
        for (int i = 0; i < 8; i++)
            for (int d = 0; d < 3; d++) bodies[i].position[d] += 1e-5 * bodies[i].velocity[d];
    }
    return bodies[0].position[0] * 1e6;
}

static int least(int a, int b) { return a < b ? a : b; }

int64_t run_edit_distance(int n) {
    char *a = malloc(n), *b = malloc(n);
    int *row = malloc(sizeof(int) * (n + 1));
    uint64_t state = 2;
    for (int i = 0; i < n; i++) a[i] = next_random(&state) % 4, b[i] = next_random(&state) % 4;
    for (int j = 0; j <= n; j++) row[j] = j;
    for (int i = 1; i <= n; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int above = row[j];
            row[j] = least(least(above, row[j - 1]) + 1, diagonal + (a[i - 1] != b[j - 1]));
            diagonal = above;
        }
    }
    int distance = row[n];
    free(a), free(b), free(row);
    return distance;
}

int64_t run_hash_table(int n) {
    uint32_t size = 1 << 17, *keys = calloc(size, sizeof(uint32_t));
    uint64_t state = 3;
    int64_t hits = 0;
    for (int i = 0; i < n; i++) {
        uint32_t key = next_random(&state) % 90000 + 1, slot = (key * key * 2654435761u) >> 15;
        while (keys[slot] && keys[slot] != key) slot = (slot + 1) & (size - 1);
        hits += keys[slot] == key;
        keys[slot] = key;
    }
    free(keys);
    return hits;
}

int64_t run_gcd(int n) {
    int64_t total = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            int a = i, b = j;
            while (b) {
                int rest = a % b;
                a = b, b = rest;
            }
            total += a;
        }
    return total;
}

int64_t run_stencil(int steps) {
    enum { SIDE = 128 };
    float *from = calloc(SIDE * SIDE, sizeof(float)), *to = calloc(SIDE * SIDE, sizeof(float));
    for (int i = 0; i < SIDE * SIDE; i++) from[i] = to[i] = 1 + i % 100;
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < SIDE - 1; i++)
            for (int j = 1; j < SIDE - 1; j++) {
                int at = i * SIDE + j;
                to[at] = 0.25f * (from[at - 1] + from[at + 1] + from[at - SIDE] + from[at + SIDE]);
            }
        float *held = from;
        from = to, to = held;
    }
    int64_t middle = from[SIDE * SIDE / 2 + SIDE / 2] * 1000;
    free(from), free(to);
    return middle;
}

int64_t run_bytecode(int n) {
    unsigned char code[64];
    uint64_t state = 4, registers[4] = {1, 2, 3, 4};
    for (int i = 0; i < 64; i++) code[i] = next_random(&state);
    for (int i = 0; i < n; i++) {
        unsigned char op = code[i & 63];
        uint64_t *to = &registers[op >> 3 & 3], from = registers[op >> 5 & 3];
        switch (op & 7) {
        case 0: *to += from; break;
        case 1: *to -= from >> 3; break;
        case 2: *to ^= from + i; break;
        case 3: *to *= from | 1; break;
        case 4: *to = *to << 7 | *to >> 57; break;
        case 5: *to = ~from; break;
        case 6: *to += op; break;
        default: *to = *to > from ? *to - from : from + 1;
        }
    }
    return registers[0] ^ registers[1] ^ registers[2] ^ registers[3];
}
