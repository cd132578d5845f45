/* An intrusive, circular, doubly linked list. The head is a node that belongs to no item. */
#ifndef PL_BASE_LIST_H
#define PL_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define PL_COUNT(array) (sizeof(array) / sizeof *(array))
#define PL_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

typedef struct pl_list {
    struct pl_list *next, *previous;
} pl_list;

/* Visits each node. The body may remove `node` itself, but no other. */
#define pl_list_each(node, head)                                                  \
    for (pl_list *node = (head)->next, *node##_next = node->next; node != (head); \
         node = node##_next, node##_next = node->next)

static inline void pl_list_init(pl_list *node)
{
    node->next = node->previous = node;
}

/* For a head: has no items. For an item's node: is in no list. */
static inline bool pl_list_empty(const pl_list *node)
{
    return node->next == node;
}

static inline void pl_list_insert_after(pl_list *position, pl_list *node)
{
    node->previous = position;
    node->next = position->next;
    position->next->previous = node;
    position->next = node;
}

static inline void pl_list_append(pl_list *head, pl_list *node)
{
    pl_list_insert_after(head->previous, node);
}

/* Harmless on a node that is in no list. */
static inline void pl_list_remove(pl_list *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    pl_list_init(node);
}

/* Removes and returns the first node, or NULL. */
static inline pl_list *pl_list_pop(pl_list *head)
{
    pl_list *first = head->next;
    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->previous = head;
    pl_list_init(first);
    return first;
}

#endif
