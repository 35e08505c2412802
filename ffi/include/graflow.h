/* graflow: graph and flow workloads in memory that the caller owns. MIT OR Apache-2.0.
 *
 * Every call that can fail returns a graflow_status, 0 on success, and takes a graflow_error
 * last, which may be NULL. A pointer may be NULL where its length is 0. Lengths count elements
 * unless their name says bytes. Buffers that a call writes must not overlap any other argument.
 * Memory given as (void *, bytes) may have any address, and a *_bytes function says how much is
 * needed. Nothing allocates, apart from the calls that GRAFLOW_BARE_METAL hides.
 *
 * Generated from ffi/src by .ci/header. Do not edit. */

#ifndef GRAFLOW_H
#define GRAFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * The size of a `graflow_error`'s message.
 */
#define GRAFLOW_MESSAGE_BYTES 232

/**
 * The most axes that a tensor has.
 */
#define GRAFLOW_MAX_RANK 6

/**
 * Stands for no node: the root's parent, or the ancestor of an unknown id.
 */
#define GRAFLOW_TREE_NONE 4294967295

/**
 * The memory for the handle of an opened tree.
 */
#define GRAFLOW_TREE_BYTES 384

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets graflow_tree_write lose the embeddings.
 */
#define GRAFLOW_TREE_DISCARD_EMBEDDINGS 1
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets it lose probabilities other than 1.
 */
#define GRAFLOW_TREE_DISCARD_PROBABILITIES 2
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets it lose categories other than 0.
 */
#define GRAFLOW_TREE_DISCARD_CATEGORIES 4
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets it lose the names.
 */
#define GRAFLOW_TREE_DISCARD_NAMES 8
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets it lose gaps in the codes.
 */
#define GRAFLOW_TREE_DISCARD_CODES 16
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets it lose stated heights other than the levels.
 */
#define GRAFLOW_TREE_DISCARD_HEIGHTS 32
#endif

/**
 * A retrieval tree. Nodes are numbered breadth first from the root, which is 0. Layers count from
 * 0 at the root and levels from 1. Threads may share a tree in the calls that take it as const.
 */
typedef struct graflow_tree graflow_tree;

/**
 * `GRAFLOW_OK` or one of the `GRAFLOW_ERROR_*` codes.
 */
typedef int32_t graflow_status;

/**
 * Why a call failed. It is written only on failure and borrows nothing.
 */
typedef struct graflow_error {
  /**
   * The amount required, or the offending value. See the status codes.
   */
  int64_t needed;
  /**
   * The amount on hand, or the limit.
   */
  int64_t available;
  /**
   * What the call returned.
   */
  graflow_status status;
  /**
   * The place and the cause, as one line of UTF-8 that ends in a zero byte. If it is too long
   * its front gives way to "...".
   */
  char message[GRAFLOW_MESSAGE_BYTES];
} graflow_error;

/**
 * A tree's sizes and columns. Each column has an entry for each node, or is NULL if the tree has
 * none, and lasts as long as the tree's memory.
 */
typedef struct graflow_tree_info {
  /**
   * The number of nodes, leaves included.
   */
  size_t nodes;
  /**
   * The number of leaves.
   */
  size_t leaves;
  /**
   * The length of the longest path.
   */
  size_t layers;
  /**
   * The most children of one node.
   */
  size_t fanout;
  /**
   * The floats in one embedding.
   */
  size_t width;
  /**
   * The size of its image.
   */
  size_t image_bytes;
  /**
   * The children of the code c have codes from c * branch + 1 to c * branch + branch.
   */
  uint32_t branch;
  /**
   * The ids.
   */
  const uint64_t *ids;
  /**
   * `width` floats for each node.
   */
  const float *embeddings;
  /**
   * Paddle's codes.
   */
  const uint64_t *codes;
  /**
   * Probabilities or counts.
   */
  const float *probabilities;
  /**
   * XDL's categories.
   */
  const int32_t *categories;
  /**
   * The heights that a text file stated.
   */
  const int16_t *heights;
  /**
   * Each node's row in the text file or the table of parents.
   */
  const uint32_t *rows;
} graflow_tree_info;

/**
 * Consecutive nodes.
 */
typedef struct graflow_tree_range {
  /**
   * The first.
   */
  uint32_t first;
  /**
   * How many.
   */
  uint32_t count;
} graflow_tree_range;

/**
 * One node's place in a tree.
 */
typedef struct graflow_tree_node {
  /**
   * Its parent, or GRAFLOW_TREE_NONE.
   */
  uint32_t parent;
  /**
   * Its layer.
   */
  uint32_t layer;
  /**
   * Its children, in order.
   */
  struct graflow_tree_range children;
  /**
   * Its name, with no zero byte after it, or NULL.
   */
  const char *name;
  /**
   * The length of its name.
   */
  size_t name_bytes;
} graflow_tree_node;

/**
 * A node on a path.
 */
typedef struct graflow_tree_step {
  /**
   * Its id.
   */
  uint64_t id;
  /**
   * Its level. The root's is 1.
   */
  uint32_t level;
  /**
   * Its number.
   */
  uint32_t node;
} graflow_tree_step;

/**
 * How to draw negatives, as in Paddle's `init_layerwise_sampler`.
 */
typedef struct graflow_tree_sampler {
  /**
   * How many negatives to draw in `start_layer` and each later one; 1 where the list runs out.
   */
  const uint32_t *negatives;
  /**
   * The length of `negatives`.
   */
  size_t negative_count;
  /**
   * The sampled layer nearest the root, usually 1.
   */
  size_t start_layer;
  /**
   * Unless 0, user ids above the target's layer become those of their ancestors, or 0.
   */
  uint32_t with_hierarchy;
  /**
   * The same seed gives the same rows, so change it from call to call.
   */
  uint64_t seed;
} graflow_tree_sampler;

/**
 * One entry of a training record.
 */
typedef struct graflow_tree_feature {
  /**
   * The value.
   */
  uint64_t value;
  /**
   * Which field of the record it belongs to.
   */
  uint32_t slot;
} graflow_tree_feature;

/**
 * The settings of a beam search. Ties go to the lower node, and NaN is the worst score.
 */
typedef struct graflow_tree_beam {
  /**
   * The nodes to keep in layer 1, layer 2 and so on. The last serves all deeper layers.
   */
  const uint32_t *widths;
  /**
   * The length of `widths`, at least 1.
   */
  size_t width_count;
  /**
   * The hits to return for a query.
   */
  size_t top;
  /**
   * NULL, or says whether a node may be visited. With a pool it is called from several threads.
   */
  bool (*filter)(void *context, uint32_t node);
  /**
   * Passed to `filter`.
   */
  void *filter_context;
} graflow_tree_beam;

/**
 * Writes `count` scores for `nodes`, which ascend within one layer; higher is better. Returning
 * anything but GRAFLOW_OK ends the search with GRAFLOW_ERROR_IO, and that value as `needed`.
 */
typedef graflow_status (*graflow_tree_scorer)(void *context,
                                              const uint32_t *nodes,
                                              size_t count,
                                              float *scores);

/**
 * A leaf that a search found.
 */
typedef struct graflow_tree_hit {
  /**
   * The item.
   */
  uint64_t id;
  /**
   * Its node, or GRAFLOW_TREE_NONE after the last hit.
   */
  uint32_t node;
  /**
   * Its score.
   */
  float score;
} graflow_tree_hit;

/**
 * One share of a job. Call it as `task(job, index)`.
 */
typedef void (*graflow_task)(void *job, size_t index);

/**
 * The host's own threads, lent to a call. Pass NULL to run on the calling thread alone.
 * Results do not depend on the number of workers.
 */
typedef struct graflow_pool {
  /**
   * How many tasks can run at once.
   */
  size_t workers;
  /**
   * Must call `task(job, i)` exactly once for each `i` below `count`, on any threads, and
   * return when all those calls have returned.
   */
  void (*run)(void *context, graflow_task task, void *job, size_t count);
  /**
   * Passed to `run`.
   */
  void *context;
} graflow_pool;

/**
 * One of the `GRAFLOW_DTYPE_*` codes.
 */
typedef uint32_t graflow_dtype;

/**
 * Success.
 */
#define GRAFLOW_OK 0

/**
 * The input breaks a rule.
 */
#define GRAFLOW_ERROR_INVALID 1

/**
 * The input is legal elsewhere, but graflow does not handle it.
 */
#define GRAFLOW_ERROR_UNSUPPORTED 2

/**
 * The input has `available` bytes and should have `needed`.
 */
#define GRAFLOW_ERROR_TRUNCATED 3

/**
 * The input has `available` bytes and should end after `needed`.
 */
#define GRAFLOW_ERROR_TRAILING_BYTES 4

/**
 * There is room for `available` items and `needed` are required.
 */
#define GRAFLOW_ERROR_CAPACITY 5

/**
 * A block of memory has `available` bytes and `needed` are required.
 */
#define GRAFLOW_ERROR_MEMORY 6

/**
 * The value `needed` is negative or not below `available`.
 */
#define GRAFLOW_ERROR_OUT_OF_RANGE 7

/**
 * The value `needed` does not fit an integer of `available` bits, negated if it is signed.
 */
#define GRAFLOW_ERROR_DOES_NOT_FIT 8

/**
 * A count is `available` and should be `needed`.
 */
#define GRAFLOW_ERROR_MISMATCH 9

/**
 * A size is too large to compute with.
 */
#define GRAFLOW_ERROR_OVERFLOW 10

/**
 * An address is not a multiple of `needed`.
 */
#define GRAFLOW_ERROR_MISALIGNED 11

/**
 * No such name or id.
 */
#define GRAFLOW_ERROR_NOT_FOUND 12

/**
 * A handle refers to something that was removed.
 */
#define GRAFLOW_ERROR_STALE 13

/**
 * Links that must not loop do.
 */
#define GRAFLOW_ERROR_CYCLE 14

/**
 * A file or a callback failed.
 */
#define GRAFLOW_ERROR_IO 15

/**
 * A bug in graflow.
 */
#define GRAFLOW_ERROR_INTERNAL 16

/**
 * A pointer is null.
 */
#define GRAFLOW_ERROR_NULL 17

/**
 * A buffer overlaps another that is written.
 */
#define GRAFLOW_ERROR_OVERLAP 18

/**
 * float.
 */
#define GRAFLOW_DTYPE_F32 0

/**
 * uint32_t.
 */
#define GRAFLOW_DTYPE_U32 1

/**
 * int32_t.
 */
#define GRAFLOW_DTYPE_I32 2

/**
 * uint8_t.
 */
#define GRAFLOW_DTYPE_U8 3

/**
 * int8_t.
 */
#define GRAFLOW_DTYPE_I8 4

/**
 * One byte, 0 or 1.
 */
#define GRAFLOW_DTYPE_BOOL 5

/**
 * uint16_t.
 */
#define GRAFLOW_DTYPE_U16 6

/**
 * int16_t.
 */
#define GRAFLOW_DTYPE_I16 7

/**
 * uint64_t.
 */
#define GRAFLOW_DTYPE_U64 8

/**
 * int64_t.
 */
#define GRAFLOW_DTYPE_I64 9

/**
 * IEEE half precision.
 */
#define GRAFLOW_DTYPE_F16 10

/**
 * bfloat16.
 */
#define GRAFLOW_DTYPE_BF16 11

/**
 * double.
 */
#define GRAFLOW_DTYPE_F64 12

/**
 * Two floats.
 */
#define GRAFLOW_DTYPE_COMPLEX64 13

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads an image, a text tree, or Paddle's or XDL's .pb. Release it with graflow_tree_free.
 */
graflow_status graflow_tree_read(const char *path,
                                 struct graflow_tree **tree,
                                 struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Releases a tree from graflow_tree_read. It does nothing to NULL or to any other tree.
 */
void graflow_tree_free(struct graflow_tree *tree);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a tree as .gft, .txt, .pb or .h, by the extension of `path`. If that would lose data
 * whose GRAFLOW_TREE_DISCARD_* bit is not in `discard`, it says what and writes nothing.
 */
graflow_status graflow_tree_write(const struct graflow_tree *tree,
                                  const char *path,
                                  uint32_t discard,
                                  struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Draws the first 10,000 nodes of a tree as Graphviz DOT.
 */
graflow_status graflow_tree_draw(const struct graflow_tree *tree,
                                 const char *path,
                                 struct graflow_error *error);
#endif

/**
 * Checks a tree image in full and uses it where it lies, which may be flash.
 *
 * `image` must be aligned to 8 bytes. `memory` needs GRAFLOW_TREE_BYTES. The tree borrows both.
 */
graflow_status graflow_tree_open(void *memory,
                                 size_t memory_bytes,
                                 const void *image,
                                 size_t image_bytes,
                                 struct graflow_tree **tree,
                                 struct graflow_error *error);

/**
 * The memory that graflow_tree_from_parents needs.
 */
size_t graflow_tree_from_parents_bytes(size_t nodes, size_t width);

/**
 * The scratch that graflow_tree_from_parents needs.
 */
size_t graflow_tree_from_parents_scratch_bytes(size_t nodes);

/**
 * Makes a tree of any shape from `nodes` rows in any order.
 *
 * Each row has an id, the row of its parent or GRAFLOW_TREE_NONE, and `width` floats, which may be
 * 0. The tree copies them and borrows only `memory`.
 */
graflow_status graflow_tree_from_parents(void *memory,
                                         size_t memory_bytes,
                                         const uint64_t *ids,
                                         const uint32_t *parents,
                                         size_t nodes,
                                         const float *embeddings,
                                         size_t width,
                                         void *scratch,
                                         size_t scratch_bytes,
                                         struct graflow_tree **tree,
                                         struct graflow_error *error);

/**
 * The memory that graflow_tree_build needs.
 */
size_t graflow_tree_build_bytes(size_t items, size_t width);

/**
 * The scratch that graflow_tree_build needs.
 */
size_t graflow_tree_build_scratch_bytes(size_t items, size_t width);

/**
 * Builds a balanced binary tree over `items` items, each with an id and `width` floats.
 *
 * With `categories`, one for each item, items are grouped by those and `width` may be 0. With NULL
 * they are clustered by 2-means from `seed`. The tree borrows only `memory`.
 */
graflow_status graflow_tree_build(void *memory,
                                  size_t memory_bytes,
                                  const uint64_t *ids,
                                  size_t items,
                                  const float *embeddings,
                                  size_t width,
                                  const int64_t *categories,
                                  uint64_t seed,
                                  void *scratch,
                                  size_t scratch_bytes,
                                  struct graflow_tree **tree,
                                  struct graflow_error *error);

/**
 * The scratch that graflow_tree_replace_embeddings needs for a table of `rows` rows.
 */
size_t graflow_tree_replace_embeddings_bytes(size_t rows);

/**
 * Gives every node, inner nodes too, the embedding that a table has for its id.
 *
 * The table has `rows` ids, and `width` floats of `values` for each. The new embeddings go into
 * `storage`, which has room for `capacity` floats, needs `width` for each node, and is borrowed by
 * the tree from then on. It cannot be the storage in use. After an error the tree is as it was.
 */
graflow_status graflow_tree_replace_embeddings(struct graflow_tree *tree,
                                               const uint64_t *ids,
                                               size_t rows,
                                               const float *values,
                                               size_t width,
                                               float *storage,
                                               size_t capacity,
                                               void *scratch,
                                               size_t scratch_bytes,
                                               struct graflow_error *error);

/**
 * Writes the tree's image at the front of `image`, which needs the `image_bytes` that
 * graflow_tree_describe gives.
 */
graflow_status graflow_tree_save(const struct graflow_tree *tree,
                                 void *image,
                                 size_t image_bytes,
                                 struct graflow_error *error);

/**
 * Gives a tree's sizes and columns.
 */
graflow_status graflow_tree_describe(const struct graflow_tree *tree,
                                     struct graflow_tree_info *info,
                                     struct graflow_error *error);

/**
 * Gives a node's parent, layer, children and name.
 */
graflow_status graflow_tree_describe_node(const struct graflow_tree *tree,
                                          uint32_t node,
                                          struct graflow_tree_node *info,
                                          struct graflow_error *error);

/**
 * Finds the leaf with an id, or fails with GRAFLOW_ERROR_NOT_FOUND.
 */
graflow_status graflow_tree_find_leaf(const struct graflow_tree *tree,
                                      uint64_t id,
                                      uint32_t *node,
                                      struct graflow_error *error);

/**
 * Finds the node with one of Paddle's codes, or fails with GRAFLOW_ERROR_NOT_FOUND.
 */
graflow_status graflow_tree_find_code(const struct graflow_tree *tree,
                                      uint64_t code,
                                      uint32_t *node,
                                      struct graflow_error *error);

/**
 * Gives the descendants of `node` in `layer`, which may be none. For a whole layer, pass node 0.
 */
graflow_status graflow_tree_descendants(const struct graflow_tree *tree,
                                        uint32_t node,
                                        size_t layer,
                                        struct graflow_tree_range *nodes,
                                        struct graflow_error *error);

/**
 * Writes the path from the leaf `id` up to the root, and its `length`. A `capacity` of the tree's
 * `layers` is always enough. An id that is no leaf's fails with GRAFLOW_ERROR_NOT_FOUND.
 */
graflow_status graflow_tree_trace_back(const struct graflow_tree *tree,
                                       uint64_t id,
                                       struct graflow_tree_step *path,
                                       size_t capacity,
                                       size_t *length,
                                       struct graflow_error *error);

/**
 * For each of `count` leaf ids, writes its ancestor in `layer` to `nodes`. An unknown id, or a
 * leaf above that layer, gives GRAFLOW_TREE_NONE.
 */
graflow_status graflow_tree_ancestors(const struct graflow_tree *tree,
                                      const uint64_t *ids,
                                      size_t count,
                                      size_t layer,
                                      uint32_t *nodes,
                                      struct graflow_error *error);

/**
 * For each of `count` target leaf ids and each layer from the leaf's up, writes a row for the node
 * on the path and then one for each negative.
 *
 * `users` has `user_width` ids for each target. A row is those, the node's id, and the label 1 or
 * 0. `rows` has room for `capacity` rows. With too few, the error's `needed` says how many.
 */
graflow_status graflow_tree_sample_layers(const struct graflow_tree *tree,
                                          const struct graflow_tree_sampler *sampler,
                                          const uint64_t *targets,
                                          size_t count,
                                          const uint64_t *users,
                                          size_t user_width,
                                          uint64_t *rows,
                                          size_t capacity,
                                          size_t *row_count,
                                          struct graflow_error *error);

/**
 * Writes a copy of `record`, which has `length` features, for each node on a path whose level is
 * greater than `above_level`, leaf first.
 *
 * The leaf is the value in `sample_slot`, in the first of `trees` that has it. In a copy that slot
 * holds the node's id, and `type_slot` holds (type + 1) * 100 + level. A record without the sample
 * slot, or whose id is in no tree, has no copies. `copies` has room for `capacity` features.
 */
graflow_status graflow_tree_sample_paths(const struct graflow_tree *const *trees,
                                         size_t tree_count,
                                         uint32_t sample_slot,
                                         uint32_t type_slot,
                                         uint32_t above_level,
                                         const struct graflow_tree_feature *record,
                                         size_t length,
                                         struct graflow_tree_feature *copies,
                                         size_t capacity,
                                         size_t *copy_count,
                                         struct graflow_error *error);

/**
 * The scratch for a search that returns `top` hits, for each worker. `batch` is the most nodes that
 * are scored at once: the greatest width times the tree's `fanout`, or its `leaves` if that is less.
 */
size_t graflow_tree_search_bytes(size_t batch,
                                 size_t top);

/**
 * Searches with the caller's scorer, which is called at most once for each layer.
 *
 * `hits` has room for `beam->top`. It gets `hit_count` of them, best first.
 */
graflow_status graflow_tree_search(const struct graflow_tree *tree,
                                   const struct graflow_tree_beam *beam,
                                   graflow_tree_scorer scorer,
                                   void *context,
                                   void *scratch,
                                   size_t scratch_bytes,
                                   struct graflow_tree_hit *hits,
                                   size_t *hit_count,
                                   struct graflow_error *error);

/**
 * Searches by dot product for each of `count` queries of `width` floats.
 *
 * `hits` gets `beam->top` for each query, best first. Where there are fewer, the rest have the node
 * GRAFLOW_TREE_NONE. Only as many workers run as `scratch` has room for.
 */
graflow_status graflow_tree_search_dot(const struct graflow_tree *tree,
                                       const struct graflow_tree_beam *beam,
                                       const float *queries,
                                       size_t count,
                                       size_t width,
                                       const struct graflow_pool *pool,
                                       void *scratch,
                                       size_t scratch_bytes,
                                       struct graflow_tree_hit *hits,
                                       struct graflow_error *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GRAFLOW_H */
