/* Code that follows stored pointers, for benchmarks/checking.py. Each `run_*` returns a checksum. */
#include <stdint.h>
#include <stdlib.h>

static uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state >> 33;
}

struct node {
    struct node *left, *right;
    uint32_t key;
};

static void free_tree(struct node *node) {
    if (!node) return;
    free_tree(node->left);
    free_tree(node->right);
    free(node);
}

/* A binary search tree: n insertions, then ten times as many searches. */
int64_t run_tree(int n) {
    struct node *root = NULL;
    uint64_t state = 1;
    int64_t found = 0;
    for (int i = 0; i < n; i++) {
        uint32_t key = next_random(&state) % (4 * n);
        struct node **place = &root;
        while (*place && (*place)->key != key) place = key < (*place)->key ? &(*place)->left : &(*place)->right;
        if (!*place) {
            *place = calloc(1, sizeof **place);
            (*place)->key = key;
        }
    }
    for (int i = 0; i < 10 * n; i++) {
        uint32_t key = next_random(&state) % (4 * n);
        struct node *node = root;
        while (node && node->key != key) node = key < node->key ? node->left : node->right;
        found += node != NULL;
    }
    free_tree(root);
    return found;
}

struct entry {
    struct entry *next;
    uint32_t key, count;
};

struct table {
    struct entry **buckets;
    uint32_t size, used;
};

static struct entry **find(struct table *table, uint32_t key) {
    struct entry **place = &table->buckets[(key * 2654435761u >> 8) & (table->size - 1)];
    while (*place && (*place)->key != key) place = &(*place)->next;
    return place;
}

static void grow(struct table *table) {
    struct table old = *table;
    table->size *= 2;
    table->buckets = calloc(table->size, sizeof *table->buckets);
    for (uint32_t i = 0; i < old.size; i++)
        for (struct entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            *find(table, entry->key) = entry;
        }
    free(old.buckets);
}

/* A hash table with chains, which grows: it counts 20 n keys, and forgets a key at its eighth time. */
int64_t run_chains(int n) {
    struct table table = {calloc(16, sizeof(struct entry *)), 16, 0};
    uint64_t state = 1;
    int64_t total = 0;
    for (int i = 0; i < 20 * n; i++) {
        uint32_t key = next_random(&state) % n;
        struct entry **place = find(&table, key), *entry = *place;
        if (!entry) {
            *place = entry = malloc(sizeof *entry);
            *entry = (struct entry){NULL, key, 1};
            if (++table.used > table.size) grow(&table);
        } else if (++entry->count == 8) {
            *place = entry->next;
            table.used--;
            free(entry);
        }
    }
    for (uint32_t i = 0; i < table.size; i++)
        for (struct entry *entry = table.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            total += (int64_t)entry->key * entry->count;
            free(entry);
        }
    free(table.buckets);
    return total;
}
