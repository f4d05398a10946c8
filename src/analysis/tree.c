#include "analysis/tree.h"

#include <glib.h>

enum {
    FIRST_CAPACITY = 256
};

void tree_reset(struct tree *tree)
{
    tree->count = 0;
    tree_add(tree, TREE_ROOT, 0);
}

void tree_release(struct tree *tree)
{
    g_free(tree->nodes);
    *tree = (struct tree){0};
}

void tree_grow(struct tree *tree)
{
    tree->capacity = MAX(2 * tree->capacity, FIRST_CAPACITY);
    tree->nodes = g_renew(struct tree_node, tree->nodes, tree->capacity);
}

void tree_sum(struct tree *tree)
{
    struct tree_node *nodes = tree->nodes;
    for (uint32_t i = 0; i < tree->count; i++) {
        nodes[i].first_child = 0;
        nodes[i].total_ns = nodes[i].self_ns;
    }
    for (uint32_t i = tree->count - 1; i > TREE_ROOT; i--) {
        struct tree_node *parent = &nodes[nodes[i].parent];
        parent->total_ns += nodes[i].total_ns;
        nodes[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

static uint32_t class_at(const struct tree_node *node, const uint32_t *class_of)
{
    return class_of ? class_of[node->function] : node->function;
}

double *tree_time_by_class(const struct tree *tree, const uint32_t *class_of, uint32_t class_count)
{
    const struct tree_node *nodes = tree->nodes;
    double *time_ns = g_new0(double, class_count);
    g_autofree uint32_t *depth = g_new0(uint32_t, class_count);
    /* Depth first without a stack, as a path may be of any length. */
    for (uint32_t at = nodes[TREE_ROOT].first_child; at != TREE_ROOT;) {
        uint32_t own = class_at(&nodes[at], class_of);
        if (depth[own]++ == 0)
            time_ns[own] += nodes[at].total_ns;
        uint32_t next = nodes[at].first_child;
        for (; next == 0 && at != TREE_ROOT; at = nodes[at].parent) {
            depth[class_at(&nodes[at], class_of)]--;
            next = nodes[at].next_sibling;
        }
        at = next;
    }
    return time_ns;
}
