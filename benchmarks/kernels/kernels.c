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

static int place_queens(int n, int row, char *columns, char *rising, char *falling) {
    if (row == n) return 1;
    int count = 0;
    for (int c = 0; c < n; c++) {
        if (columns[c] || rising[row + c] || falling[row - c + n]) continue;
        columns[c] = rising[row + c] = falling[row - c + n] = 1;
        count += place_queens(n, row + 1, columns, rising, falling);
        columns[c] = rising[row + c] = falling[row - c + n] = 0;
    }
    return count;
}

int64_t run_queens(int n) {
    char columns[32] = {0}, rising[64] = {0}, falling[64] = {0};
    return place_queens(n, 0, columns, rising, falling);
}

static int ackermann(int m, int n) {
    if (m == 0) return n + 1;
    if (n == 0) return ackermann(m - 1, 1);
    return ackermann(m - 1, ackermann(m, n - 1));
}
int64_t run_ackermann(int n) { return ackermann(3, n); }

static int takeuchi(int x, int y, int z) {
    return y < x ? takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y)) : z;
}
int64_t run_takeuchi(int n) { return takeuchi(3 * n, 2 * n, n); }

struct node { struct node *left, *right; int key; };

static struct node *insert(struct node *tree, struct node *fresh) {
    if (!tree) return fresh;
    if (fresh->key < tree->key) tree->left = insert(tree->left, fresh);
    else tree->right = insert(tree->right, fresh);
    return tree;
}

static int contains(struct node *tree, int key) {
    if (!tree) return 0;
    if (key == tree->key) return 1;
    return contains(key < tree->key ? tree->left : tree->right, key);
}

static int64_t total_depth(struct node *tree, int depth) {
    return tree ? depth + total_depth(tree->left, depth + 1) + total_depth(tree->right, depth + 1) : 0;
}

int64_t run_search_tree(int n) {
    struct node *nodes = calloc(n, sizeof(struct node)), *root = 0;
    uint64_t state = 5;
    int64_t total = 0;
    for (int i = 0; i < n; i++) nodes[i].key = next_random(&state) % (4 * n), root = insert(root, &nodes[i]);
    for (int i = 0; i < 8 * n; i++) total += contains(root, next_random(&state) % (4 * n));
    for (int i = 0; i < 20; i++) total += total_depth(root, i);
    free(nodes);
    return total;
}

struct heap { int *items; int count; };

static void heap_push(struct heap *heap, int item) {
    int at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2] > item; at = (at - 1) / 2) heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static int heap_pop(struct heap *heap) {
    int top = heap->items[0], last = heap->items[--heap->count], at = 0;
    for (int child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && heap->items[child + 1] < heap->items[child]) child++;
        if (last <= heap->items[child]) break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return top;
}

int64_t run_heap(int n) {
    struct heap heap = {malloc(sizeof(int) * n), 0};
    uint64_t state = 6, sum = 0;
    for (int i = 0; i < n; i++) heap_push(&heap, next_random(&state));
    while (heap.count) sum = sum * 31 + heap_pop(&heap);
    free(heap.items);
    return sum;
}

static void merge_sort(int *items, int *spare, int n) {
    if (n < 2) return;
    int half = n / 2, i = 0, j = half, k = 0;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, n - half);
    while (i < half && j < n) spare[k++] = items[i] <= items[j] ? items[i++] : items[j++];
    while (i < half) spare[k++] = items[i++];
    for (int at = 0; at < k; at++) items[at] = spare[at];
}

int64_t run_merge_sort(int n) {
    int *items = malloc(sizeof(int) * n), *spare = malloc(sizeof(int) * n);
    uint64_t state = 7, sum = 0;
    for (int i = 0; i < n; i++) items[i] = next_random(&state);
    merge_sort(items, spare, n);
    for (int i = 0; i < n; i++) sum = sum * 31 + items[i];
    free(items), free(spare);
    return sum;
}

int64_t run_binary_search(int n) {
    enum { SIZE = 4096 };
    static int sorted[SIZE];
    uint64_t state = 8;
    int64_t total = 0;
    for (int i = 0; i < SIZE; i++) sorted[i] = 3 * i;
    for (int i = 0; i < n; i++) {
        int key = next_random(&state) % (3 * SIZE), low = 0, high = SIZE;
        while (low < high) {
            int middle = (low + high) / 2;
            if (sorted[middle] < key) low = middle + 1;
            else high = middle;
        }
        total += low;
    }
    return total;
}

int64_t run_insertion_sort(int n) {
    int *items = malloc(sizeof(int) * n);
    uint64_t state = 9, sum = 0;
    for (int i = 0; i < n; i++) items[i] = next_random(&state);
    for (int i = 1; i < n; i++) {
        int item = items[i], j = i - 1;
        while (j >= 0 && items[j] > item) items[j + 1] = items[j], j--;
        items[j + 1] = item;
    }
    for (int i = 0; i < n; i++) sum = sum * 31 + items[i];
    free(items);
    return sum;
}

static uint32_t rotate(uint32_t x, int by) { return x >> by | x << (32 - by); }

int64_t run_sha256(int blocks) {
    uint32_t hash[8], constants[64], w[64];
    uint64_t state = 10;
    for (int i = 0; i < 8; i++) hash[i] = next_random(&state);
    for (int i = 0; i < 64; i++) constants[i] = next_random(&state);
    for (int block = 0; block < blocks; block++) {
        for (int i = 0; i < 16; i++) w[i] = hash[i & 7] + block * i;
        for (int i = 16; i < 64; i++)
            w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
                   (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
        uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3];
        uint32_t e = hash[4], f = hash[5], g = hash[6], h = hash[7];
        for (int i = 0; i < 64; i++) {
            uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (e & f ^ ~e & g) + constants[i] + w[i];
            uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + (a & b ^ a & c ^ b & c);
            h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
        }
        hash[0] += a, hash[1] += b, hash[2] += c, hash[3] += d, hash[4] += e, hash[5] += f, hash[6] += g, hash[7] += h;
    }
    return hash[0];
}

enum operation { PUSH, LOAD, STORE, ADD, MULTIPLY, AND, LESS, JUMP_IF, HALT };

static int64_t interpret(const int *code, int64_t *variables) {
    int64_t stack[16];
    int top = 0, next = 0;
    for (;;) {
        switch (code[next++]) {
        case PUSH: stack[top++] = code[next++]; break;
        case LOAD: stack[top++] = variables[code[next++]]; break;
        case STORE: variables[code[next++]] = stack[--top]; break;
        case ADD: top--, stack[top - 1] += stack[top]; break;
        case MULTIPLY: top--, stack[top - 1] *= stack[top]; break;
        case AND: top--, stack[top - 1] &= stack[top]; break;
        case LESS: top--, stack[top - 1] = stack[top - 1] < stack[top]; break;
        case JUMP_IF: next = stack[--top] ? code[next] : next + 1; break;
        case HALT: return variables[1];
        }
    }
}

int64_t run_stack_machine(int n) {
    int code[] = {LOAD, 1, PUSH, 31, MULTIPLY, LOAD, 0, ADD, PUSH, 0xffffff, AND, STORE, 1,
                  LOAD, 0, PUSH, 1, ADD, STORE, 0, LOAD, 0, PUSH, n, LESS, JUMP_IF, 0, HALT};
    int64_t variables[2] = {0, 1};
    return interpret(code, variables);
}

static char *make_text(int n) {
    static const char *const words[] = {"alpha ", "12 ", "\"a b\" ", "x1 ", "+ ", "40961\n", "the ", "(gamma) "};
    char *text = malloc(n + 16), *end = text;
    uint64_t state = 11;
    while (end < text + n)
        for (const char *word = words[next_random(&state) % 8]; *word;) *end++ = *word++;
    *end = 0;
    return text;
}

int64_t run_lexer(int rounds) {
    enum { START, WORD, NUMBER, STRING } state = START;
    char *text = make_text(2000);
    int64_t words = 0, numbers = 0, others = 0, value = 0;
    for (int round = 0; round < rounds; round++)
        for (const char *at = text; *at; at++) {
            char c = *at;
            int is_digit = c >= '0' && c <= '9', is_letter = c >= 'a' && c <= 'z';
            switch (state) {
            case START:
                if (is_digit) state = NUMBER, value = c - '0';
                else if (is_letter) state = WORD;
                else if (c == '"') state = STRING;
                else others += c != ' ';
                break;
            case WORD:
                if (!is_digit && !is_letter) state = START, words++;
                break;
            case NUMBER:
                if (is_digit) value = value * 10 + c - '0';
                else state = START, numbers += value;
                break;
            case STRING:
                if (c == '"') state = START;
            }
        }
    free(text);
    return words + numbers + others;
}

int64_t run_substring(int rounds) {
    char *text = make_text(4000);
    const char *pattern = "the alpha 12";
    int64_t found = 0;
    for (int round = 0; round < rounds; round++)
        for (int i = 0; text[i]; i++) {
            int j = round & 3;
            while (pattern[j] && text[i + j - (round & 3)] == pattern[j]) j++;
            found += !pattern[j];
        }
    free(text);
    return found;
}

int64_t run_base64(int rounds) {
    enum { SIZE = 3000 };
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned char *in = malloc(SIZE), *out = malloc(SIZE / 3 * 4);
    uint64_t state = 12, sum = 0;
    for (int i = 0; i < SIZE; i++) in[i] = next_random(&state);
    for (int round = 0; round < rounds; round++) {
        int k = 0;
        for (int i = 0; i + 2 < SIZE; i += 3) {
            uint32_t group = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
            out[k++] = digits[group >> 18], out[k++] = digits[group >> 12 & 63];
            out[k++] = digits[group >> 6 & 63], out[k++] = digits[group & 63];
        }
        sum += out[round % k], in[round % SIZE] = sum;
    }
    free(in), free(out);
    return sum;
}

int64_t run_collatz(int n) {
    int64_t longest = 0;
    for (int start = 1; start < n; start++) {
        int64_t steps = 0;
        for (int64_t x = start; x != 1; steps++) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
        if (steps > longest) longest = steps;
    }
    return longest;
}

int64_t run_fannkuch(int n) {
    int order[16], copy[16], counts[16], most = 0, sum = 0, sign = 1, r = n;
    for (int i = 0; i < n; i++) order[i] = i;
    for (;; sign = -sign) {
        for (; r != 1; r--) counts[r - 1] = r;
        for (int i = 0; i < n; i++) copy[i] = order[i];
        int flips = 0;
        for (int k; (k = copy[0]); flips++)
            for (int i = 0, j = k; i < j; i++, j--) {
                int held = copy[i];
                copy[i] = copy[j], copy[j] = held;
            }
        if (flips > most) most = flips;
        sum += sign * flips;
        for (;; r++) {
            if (r == n) return sum * 100 + most;
            int first = order[0];
            for (int i = 0; i < r; i++) order[i] = order[i + 1];
            order[r] = first;
            if (--counts[r] > 0) break;
        }
    }
}

int64_t run_life(int steps) {
    enum { SIDE = 48 };
    static char cells[2][SIDE][SIDE];
    uint64_t state = 13;
    int64_t alive = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) cells[0][y][x] = next_random(&state) & 1;
    for (int step = 0; step < steps; step++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                int near = 0;
                for (int dy = -1; dy <= 1; dy++)
                    for (int dx = -1; dx <= 1; dx++)
                        if (dx || dy) near += cells[step & 1][(y + dy + SIDE) % SIDE][(x + dx + SIDE) % SIDE];
                alive += cells[~step & 1][y][x] = near == 3 || (near == 2 && cells[step & 1][y][x]);
            }
    return alive;
}

int64_t run_knapsack(int items) {
    enum { ROOM = 5000 };
    int *best = calloc(ROOM + 1, sizeof(int));
    uint64_t state = 14;
    for (int i = 0; i < items; i++) {
        int weight = 1 + next_random(&state) % 200, worth = next_random(&state) % 1000;
        for (int room = ROOM; room >= weight; room--)
            if (best[room - weight] + worth > best[room]) best[room] = best[room - weight] + worth;
    }
    int result = best[ROOM];
    free(best);
    return result;
}

struct graph { int count, *first_edge, *targets; };

static int64_t breadth_first(const struct graph *graph, int start, int *distances, int *queue) {
    int head = 0, tail = 0;
    int64_t total = 0;
    for (int i = 0; i < graph->count; i++) distances[i] = -1;
    distances[start] = 0, queue[tail++] = start;
    while (head < tail) {
        int from = queue[head++];
        total += distances[from];
        for (int edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++) {
            int to = graph->targets[edge];
            if (distances[to] < 0) distances[to] = distances[from] + 1, queue[tail++] = to;
        }
    }
    return total;
}

int64_t run_breadth_first(int rounds) {
    enum { COUNT = 5000 };
    struct graph graph = {COUNT, malloc(sizeof(int) * (COUNT + 1)), malloc(sizeof(int) * COUNT * 8)};
    int *distances = malloc(sizeof(int) * COUNT), *queue = malloc(sizeof(int) * COUNT), edges = 0;
    uint64_t state = 15;
    int64_t total = 0;
    for (int i = 0; i < COUNT; i++) {
        graph.first_edge[i] = edges;
        for (int left = 1 + next_random(&state) % 8; left; left--) graph.targets[edges++] = next_random(&state) % COUNT;
    }
    graph.first_edge[COUNT] = edges;
    for (int round = 0; round < rounds; round++) total += breadth_first(&graph, round % COUNT, distances, queue);
    free(graph.first_edge), free(graph.targets), free(distances), free(queue);
    return total;
}

int64_t run_factorial(int n) {
    uint32_t *limbs = calloc(n + 1, sizeof(uint32_t));
    int used = 1;
    uint64_t sum = 0;
    limbs[0] = 1;
    for (int factor = 2; factor <= n; factor++) {
        uint64_t carry = 0;
        for (int i = 0; i < used; i++) {
            carry += (uint64_t)limbs[i] * factor;
            limbs[i] = carry % 1000000000, carry /= 1000000000;
        }
        if (carry) limbs[used++] = carry;
    }
    for (int i = 0; i < used; i++) sum += limbs[i];
    free(limbs);
    return sum;
}

struct statistics { int64_t count, sum; int lowest, highest, buckets[64]; };

void tally(struct statistics *out, const short *samples, int n, int skips_negative, int shift) {
    for (int i = 0; i < n; i++) {
        if (skips_negative && samples[i] < 0) continue;
        out->count++, out->sum += samples[i];
        if (samples[i] < out->lowest) out->lowest = samples[i];
        if (samples[i] > out->highest) out->highest = samples[i];
        out->buckets[samples[i] >> shift & 63]++;
    }
}

int64_t run_statistics(int rounds) {
    enum { SIZE = 4000 };
    short *samples = malloc(sizeof(short) * SIZE);
    struct statistics *out = calloc(1, sizeof(struct statistics));
    uint64_t state = 16;
    for (int i = 0; i < SIZE; i++) samples[i] = next_random(&state) % 30000 - 100;
    for (int round = 0; round < rounds; round++) tally(out, samples, SIZE, round & 1, round & 7);
    int64_t result = out->count + out->sum + out->lowest + out->highest + out->buckets[5];
    free(samples), free(out);
    return result;
}

int64_t run_monte_carlo(int n) {
    uint64_t bits = 88172645463325252ULL;
    int64_t inside = 0;
    double area = 0;
    for (int i = 0; i < n; i++) {
        bits ^= bits << 13, bits ^= bits >> 7, bits ^= bits << 17;
        double x = (uint32_t)bits / 4294967296.0, y = (bits >> 32) / 4294967296.0;
        if (x * x + y * y < 1) inside += (int)(x * 10);
        area += x > y ? x : y;
    }
    return inside + (int64_t)area;
}

int64_t run_fourier(int rounds) {
    enum { SIZE = 1024 };
    static double real[SIZE], imaginary[SIZE], cosines[SIZE / 2], sines[SIZE / 2];
    double total = 0;
    for (int i = 0; i < SIZE / 2; i++) cosines[i] = cos(2 * M_PI * i / SIZE), sines[i] = -sin(2 * M_PI * i / SIZE);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0, j = 0; i < SIZE; i++) {
            real[j] = (i + round) % 17, imaginary[j] = 0;
            int bit = SIZE / 2;
            for (; j & bit; bit >>= 1) j ^= bit;
            j |= bit;
        }
        for (int half = 1; half < SIZE; half *= 2)
            for (int start = 0, stride = SIZE / 2 / half; start < SIZE; start += 2 * half)
                for (int k = 0; k < half; k++) {
                    int a = start + k, b = a + half;
                    double x = real[b] * cosines[k * stride] - imaginary[b] * sines[k * stride];
                    double y = real[b] * sines[k * stride] + imaginary[b] * cosines[k * stride];
                    real[b] = real[a] - x, imaginary[b] = imaginary[a] - y;
                    real[a] += x, imaginary[a] += y;
                }
        total += real[0];
    }
    return total;
}

struct link { struct link *next; int value; };

int64_t run_linked_list(int rounds) {
    enum { SIZE = 1000 };
    struct link *head = 0;
    int64_t total = 0;
    for (int i = 0; i < SIZE; i++) {
        struct link *fresh = malloc(sizeof(struct link));
        fresh->next = head, fresh->value = i, head = fresh;
    }
    for (int round = 0; round < rounds; round++) {
        struct link *reversed = 0;
        for (struct link *at = head, *next; at; at = next) next = at->next, at->next = reversed, reversed = at;
        head = reversed;
        for (struct link *at = head; at; at = at->next) total += at->value ^ round;
    }
    for (struct link *next; head; head = next) next = head->next, free(head);
    return total;
}

static double **new_matrix(int n) {
    double **rows = malloc(sizeof(double *) * n);
    for (int i = 0; i < n; i++) rows[i] = malloc(sizeof(double) * n);
    return rows;
}

int64_t run_elimination(int n) {
    double **rows = new_matrix(n), trace = 0;
    uint64_t state = 17;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) rows[i][j] = next_random(&state) % 100 + (i == j) * 100.0 * n;
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            double factor = rows[i][k] / rows[k][k];
            for (int j = k; j < n; j++) rows[i][j] -= factor * rows[k][j];
        }
    for (int i = 0; i < n; i++) trace += rows[i][i], free(rows[i]);
    free(rows);
    return trace;
}

static int64_t power_modulo(int64_t base, int64_t exponent, int64_t modulus) {
    int64_t result = 1;
    for (; exponent; exponent >>= 1, base = base * base % modulus)
        if (exponent & 1) result = result * base % modulus;
    return result;
}

int64_t run_primes(int n) {
    int64_t count = 0;
    for (int i = 3; i < n; i += 2) {
        int is_prime = 1, digits = 0;
        for (int d = 3; d * d <= i && is_prime; d += 2) is_prime = i % d != 0;
        for (int rest = i; rest > 0; rest /= 10) digits += rest % 10;
        count += is_prime * digits + (power_modulo(2, i - 1, i) == 1);
    }
    return count;
}
