/* Call paths with their times. Node 0 is the root, which has no function, and a parent comes before its children. */
#ifndef SONDE_ANALYSIS_TREE_H
#define SONDE_ANALYSIS_TREE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TREE_ROOT = 0
};

struct tree_node {
    uint32_t parent, function;
    uint32_t first_child, next_sibling; /* 0 if none; set by tree_sum() */
    double self_ns;
    double total_ns; /* set by tree_sum() */
};

/* All zeros is a tree without even a root. */
struct tree {
    struct tree_node *nodes;
    uint32_t count, capacity;
};

/* Leaves only the root. */
void tree_reset(struct tree *tree);
void tree_release(struct tree *tree);

void tree_grow(struct tree *tree);

/* Returns the new node's index. Adding moves the nodes. */
static inline uint32_t tree_add(struct tree *tree, uint32_t parent, uint32_t function)
{
    if (tree->count == tree->capacity)
        tree_grow(tree);
    tree->nodes[tree->count] = (struct tree_node){.parent = parent, .function = function};
    return tree->count++;
}

/* Threads mostly have the same paths in the same order, so it pays to guess a node before it is looked up. */
static inline bool tree_has_at(const struct tree *tree, uint32_t guess, uint32_t parent, uint32_t function)
{
    return guess < tree->count && tree->nodes[guess].parent == parent && tree->nodes[guess].function == function;
}

/* Links the children and sums the totals. */
void tree_sum(struct tree *tree);

/*
 * For each class of functions, the time of the paths that pass through it, counted once. CLASS_OF gives a function's
 * class; if it is NULL each function is its own. The tree must be summed. The caller frees the result.
 */
double *tree_time_by_class(const struct tree *tree, const uint32_t *class_of, uint32_t class_count);

#endif
