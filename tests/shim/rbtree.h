/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's rbtree calls, on a sorted list. The list is a tree with only right
 * children, so code that descends from the root works too.
 */
#ifndef SHIM_RBTREE_H
#define SHIM_RBTREE_H

#include <stdbool.h>
#include <stddef.h>

struct rb_node {
	struct rb_node *rb_left;	/* always NULL */
	struct rb_node *rb_right;
	struct rb_node *previous;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct rb_root_cached {
	struct rb_root rb_root;
};

static inline void *enclosing(const void *member, size_t offset)
{
	return member ? (char *)member - offset : NULL;
}

#define container_of(ptr, type, member)	((type *)((char *)(ptr) - offsetof(type, member)))
#define rb_entry_safe(ptr, type, member) ((type *)enclosing(ptr, offsetof(type, member)))

#define rb_next(node)			((node)->rb_right)
#define rb_prev(node)			((node)->previous)
#define rb_first_cached(root)		((root)->rb_root.rb_node)
#define rb_add_cached(node, root, less)	rb_add(node, &(root)->rb_root, less)
#define rb_erase_cached(node, root)	rb_erase(node, &(root)->rb_root)

static inline void RB_CLEAR_NODE(struct rb_node *node)
{
	node->previous = node;
}

static inline bool RB_EMPTY_NODE(const struct rb_node *node)
{
	return node->previous == node;
}

/* A node goes after its equals. */
static inline void rb_add(struct rb_node *node, struct rb_root *root,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node *before = NULL, *after = root->rb_node;

	while (after && !less(node, after)) {
		before = after;
		after = after->rb_right;
	}
	*node = (struct rb_node) { .rb_right = after, .previous = before };
	*(before ? &before->rb_right : &root->rb_node) = node;
	if (after)
		after->previous = node;
}

static inline void rb_erase(struct rb_node *node, struct rb_root *root)
{
	*(node->previous ? &node->previous->rb_right : &root->rb_node) = node->rb_right;
	if (node->rb_right)
		node->rb_right->previous = node->previous;
}

#endif
