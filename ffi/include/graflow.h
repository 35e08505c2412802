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
 * DeepDeform's .oflow and .sflow.
 */
#define GRAFLOW_FLOW_OFLOW 0

/**
 * Middlebury's .flo.
 */
#define GRAFLOW_FLOW_FLO 1

/**
 * Gives edges and anchors as int32_t, for graphs of more than 32768 nodes.
 */
#define GRAFLOW_FRAME_INT32 1

/**
 * Skips the checks that edges join nodes, nodes are masked pixels and flow matches the mask.
 */
#define GRAFLOW_FRAME_NO_VALIDATION 2

/**
 * Also requires every anchor to be a node and every neighbour a masked pixel, or else -1.
 */
#define GRAFLOW_FRAME_CHECK_IDS 4

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Every array of a .npy, .npz, pickle, PyTorch checkpoint or PNG, as it is stored.
 */
#define GRAFLOW_READ_ARRAYS 0
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * One array: uint16_t millimetres of shape (H, W).
 */
#define GRAFLOW_READ_DEPTH 1
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * One array: booleans of shape (H, W), true where the file is not zero.
 */
#define GRAFLOW_READ_MASK 2
#endif

/**
 * Values in the order [channel][y][x].
 */
#define GRAFLOW_LAYOUT_PLANAR 0

/**
 * Values in the order [y][x][channel].
 */
#define GRAFLOW_LAYOUT_INTERLEAVED 1

/**
 * Zeros lie beyond an image's edge.
 */
#define GRAFLOW_BORDER_ZEROS 0

/**
 * The nearest pixel lies beyond an image's edge.
 */
#define GRAFLOW_BORDER_NEAREST 1

/**
 * The memory for a `graflow_adjacency_rows`.
 */
#define GRAFLOW_ADJACENCY_ROWS_BYTES 256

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
 * Reads a frame's mask and planes one image row at a time. It lives in the caller's memory, keeps
 * copies of its readers, needs no closing, and serves one thread at a time.
 */
typedef struct graflow_adjacency_rows graflow_adjacency_rows;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Owns what was read from files. Views into it last until it is read into again or freed.
 *
 * Start with a NULL pointer and pass its address: the first read creates it, and later reads
 * reuse its memory. It serves one thread at a time.
 */
typedef struct graflow_loaded graflow_loaded;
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
 * One of the `GRAFLOW_DTYPE_*` codes.
 */
typedef uint32_t graflow_dtype;

/**
 * Pixels that someone else owns: little-endian, at any address. Flow is an image of floats, with
 * two channels in pixels or three in metres.
 *
 * Channel c of pixel (x, y) is value `x * pixel_stride + y * row_stride + c * channel_stride` of
 * `data`, so a cv::Mat or a camera's buffer can be described as it is.
 */
typedef struct graflow_image {
  /**
   * The first value.
   */
  const void *data;
  /**
   * The type of the values.
   */
  graflow_dtype dtype;
  /**
   * Flow is valid where every channel is finite and, unless this is 0, of at most this magnitude.
   */
  float limit;
  /**
   * Pixels in a row.
   */
  size_t width;
  /**
   * Rows.
   */
  size_t height;
  /**
   * Values in a pixel.
   */
  size_t channels;
  /**
   * Values from one pixel to the next.
   */
  size_t pixel_stride;
  /**
   * Values from one row to the next.
   */
  size_t row_stride;
  /**
   * Values from one channel to the next.
   */
  size_t channel_stride;
} graflow_image;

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
 * Dense, row-major, little-endian elements that someone else owns.
 */
typedef struct graflow_tensor {
  /**
   * The first element.
   */
  const void *data;
  /**
   * The type of the elements.
   */
  graflow_dtype dtype;
  /**
   * How many entries of `shape` count.
   */
  uint32_t rank;
  /**
   * The length of each axis, outermost first.
   */
  size_t shape[GRAFLOW_MAX_RANK];
} graflow_tensor;

/**
 * Where a file's bytes go, front to back.
 */
typedef struct graflow_writer {
  /**
   * Must take all the bytes and return `GRAFLOW_OK`, or else anything that is not.
   */
  graflow_status (*write)(void *context, const void *data, size_t bytes);
  /**
   * Passed to `write`.
   */
  void *context;
} graflow_writer;

/**
 * A pinhole camera, in pixels.
 */
typedef struct graflow_intrinsics {
  /**
   * The horizontal focal length.
   */
  float fx;
  /**
   * The vertical focal length.
   */
  float fy;
  /**
   * The x of the principal point.
   */
  float cx;
  /**
   * The y of the principal point.
   */
  float cy;
} graflow_intrinsics;

/**
 * What a frame has room for. UNFaceFlow's values are {640 * 480, 30000, 1500, 6, 8, 0}.
 */
typedef struct graflow_frame_options {
  /**
   * The greatest width * height.
   */
  size_t max_pixels;
  /**
   * The length that the edges are padded to.
   */
  size_t max_edges;
  /**
   * The length that the nodes are padded to.
   */
  size_t max_nodes;
  /**
   * Planes of the nodes that skin a pixel, at most 8.
   */
  size_t num_adja;
  /**
   * Planes of nearby pixels, at most 8.
   */
  size_t num_neigb;
  /**
   * Any of the `GRAFLOW_FRAME_*` flags.
   */
  uint32_t flags;
} graflow_frame_options;

/**
 * A frame's files in memory or flash, at any address. `graflow convert` makes the .npy files
 * from a pickle and a PNG.
 */
typedef struct graflow_frame_files {
  /**
   * An .oflow, .sflow, .flo or .npy file.
   */
  const void *flow;
  /**
   * Its length.
   */
  size_t flow_bytes;
  /**
   * A graph.bin.
   */
  const void *graph;
  /**
   * Its length.
   */
  size_t graph_bytes;
  /**
   * A .npy of shape (2, M, K): neigb_id, then value_id.
   */
  const void *adjacency;
  /**
   * Its length.
   */
  size_t adjacency_bytes;
  /**
   * A .npy of booleans or integers, of shape (H, W).
   */
  const void *mask;
  /**
   * Its length.
   */
  size_t mask_bytes;
} graflow_frame_files;

/**
 * A loaded frame. It borrows the memory that it was loaded into, and `flow` borrows its file.
 * Padding is 0, and so are the planes outside the mask.
 */
typedef struct graflow_frame {
  /**
   * The flow.
   */
  struct graflow_image flow;
  /**
   * The camera.
   */
  struct graflow_intrinsics intrinsics;
  /**
   * The width of the mask and the planes.
   */
  size_t width;
  /**
   * Their height.
   */
  size_t height;
  /**
   * How many pixels the mask holds.
   */
  size_t masked_pixels;
  /**
   * How many edges are live.
   */
  size_t edge_count;
  /**
   * How many nodes are live.
   */
  size_t node_count;
  /**
   * [2][max_edges] positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
   */
  const int16_t *edges;
  /**
   * The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
   */
  const int32_t *edges32;
  /**
   * [max_edges], 1 for a live edge.
   */
  const uint8_t *edges_mask;
  /**
   * [max_nodes] positions among the masked pixels in row-major order, ascending.
   */
  const int32_t *nodes;
  /**
   * [max_nodes], 1 for a live node.
   */
  const uint8_t *nodes_mask;
  /**
   * [height][width], 0 or 1.
   */
  const uint8_t *mask;
  /**
   * src_v_id: [num_adja][height][width] positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
   */
  const int16_t *anchors;
  /**
   * The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
   */
  const int32_t *anchors32;
  /**
   * src_neigb_id: [num_neigb][height][width] positions among the masked pixels.
   */
  const int32_t *neighbours;
} graflow_frame;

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
 * Sums over the pixels where both fields are valid. EPE is `sum / pixels`, and with a threshold of
 * 3 KITTI's Fl is `outliers / pixels`.
 */
typedef struct graflow_flow_score {
  /**
   * The sum of the endpoint errors.
   */
  double sum;
  /**
   * The pixels that were compared.
   */
  uint64_t pixels;
  /**
   * Those whose error is at most the threshold.
   */
  uint64_t within;
  /**
   * Those whose error is above both the threshold and 5% of the true length.
   */
  uint64_t outliers;
  /**
   * Pixels with true flow but no valid prediction. They count in nothing else.
   */
  uint64_t missing;
} graflow_flow_score;

/**
 * A file on an SD card, in serial flash or anywhere else.
 */
typedef struct graflow_reader {
  /**
   * Must copy `bytes` from `offset` to `out` and return `GRAFLOW_OK`, or else anything that is
   * not. It is never asked for bytes past `size`.
   */
  graflow_status (*read)(void *context, uint64_t offset, void *out, size_t bytes);
  /**
   * Passed to `read`.
   */
  void *context;
  /**
   * The length of the file.
   */
  uint64_t size;
} graflow_reader;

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

/**
 * Views an .oflow, .sflow, .flo or float32 .npy file in place, at any address. `flow` borrows it.
 */
graflow_status graflow_flow_view(const void *file,
                                 size_t file_bytes,
                                 struct graflow_image *flow,
                                 struct graflow_error *error);

/**
 * Views a row-major little-endian .npy file in place, at any address. `tensor` borrows it.
 */
graflow_status graflow_npy_view(const void *file,
                                size_t file_bytes,
                                struct graflow_tensor *tensor,
                                struct graflow_error *error);

/**
 * Writes a .npy file.
 */
graflow_status graflow_npy_write(const struct graflow_tensor *tensor,
                                 const struct graflow_writer *writer,
                                 struct graflow_error *error);

/**
 * Writes flow in one of the `GRAFLOW_FLOW_*` formats: 12 bytes, and 4 for each value.
 */
graflow_status graflow_flow_write(const struct graflow_image *flow,
                                  uint32_t format,
                                  const struct graflow_writer *writer,
                                  struct graflow_error *error);

/**
 * Writes a graph.bin. `edges` holds the two ends of each edge in turn, which index the nodes in
 * ascending order of id. A node's id is its position among the masked pixels.
 */
graflow_status graflow_frame_write_graph(const uint32_t *edges,
                                         size_t edge_count,
                                         const uint32_t *nodes,
                                         size_t node_count,
                                         const struct graflow_intrinsics *intrinsics,
                                         const struct graflow_writer *writer,
                                         struct graflow_error *error);

/**
 * The memory that loading a frame needs, or SIZE_MAX if that overflows or `options` is NULL.
 */
size_t graflow_frame_bytes(const struct graflow_frame_options *options);

/**
 * Loads and validates a frame. `memory` has at least `graflow_frame_bytes`; whatever it held,
 * an earlier frame included, is void afterwards, even if the call fails.
 */
graflow_status graflow_frame_load(const struct graflow_frame_options *options,
                                  const struct graflow_frame_files *files,
                                  void *memory,
                                  size_t memory_bytes,
                                  struct graflow_frame *frame,
                                  struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees `loaded`, which may be NULL. Do so even if the read failed.
 */
void graflow_loaded_free(struct graflow_loaded *loaded);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads .oflow, .sflow, .flo, KITTI .png, .pfm, .npy or .npz, by extension, as planar flow.
 */
graflow_status graflow_flow_open(const char *path,
                                 struct graflow_loaded **loaded,
                                 struct graflow_image *flow,
                                 struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes flow in any format of `graflow_flow_open`. Flow that the format cannot hold is refused.
 */
graflow_status graflow_flow_save(const struct graflow_image *flow,
                                 const char *path,
                                 struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads and validates a frame. The adjacency is a pickle, which is never executed, or a .npy or
 * .npz; the mask is a .png, .npy or .npz. `max_pixels` is ignored.
 */
graflow_status graflow_frame_open(const struct graflow_frame_options *options,
                                  const char *flow_path,
                                  const char *graph_path,
                                  const char *adjacency_path,
                                  const char *mask_path,
                                  struct graflow_loaded **loaded,
                                  struct graflow_frame *frame,
                                  struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads a file in one of the `GRAFLOW_READ_*` ways, and says how many arrays it gave.
 */
graflow_status graflow_arrays_open(const char *path,
                                   uint32_t how,
                                   struct graflow_loaded **loaded,
                                   size_t *count,
                                   struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Views one array of `graflow_arrays_open`, aligned for its type. `name` may be NULL.
 */
graflow_status graflow_arrays_get(const struct graflow_loaded *loaded,
                                  size_t index,
                                  const char **name,
                                  struct graflow_tensor *tensor,
                                  struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a tensor as .npy or .npz or, if it is a picture of uint8_t or uint16_t with shape (H, W)
 * or (H, W, C), as .png.
 */
graflow_status graflow_tensor_save(const struct graflow_tensor *tensor,
                                   const char *path,
                                   struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads a 3x3 or 4x4 camera matrix from a text file.
 */
graflow_status graflow_intrinsics_open(const char *path,
                                       struct graflow_intrinsics *intrinsics,
                                       struct graflow_error *error);
#endif

/**
 * Describes dense values in one of the `GRAFLOW_LAYOUT_*` orders.
 */
graflow_status graflow_image_view(const void *data,
                                  graflow_dtype dtype,
                                  size_t width,
                                  size_t height,
                                  size_t channels,
                                  uint32_t layout,
                                  struct graflow_image *image,
                                  struct graflow_error *error);

/**
 * Narrows `image`, in place, to the rectangle whose top left pixel is (x, y). Nothing is copied.
 */
graflow_status graflow_image_crop(struct graflow_image *image,
                                  size_t x,
                                  size_t y,
                                  size_t width,
                                  size_t height,
                                  struct graflow_error *error);

/**
 * Copies the channels of one pixel to `values`, and says whether it is valid. A pixel outside the
 * field is an error.
 */
graflow_status graflow_flow_pixel(const struct graflow_image *flow,
                                  size_t x,
                                  size_t y,
                                  float *values,
                                  bool *valid,
                                  struct graflow_error *error);

/**
 * Copies flow to `count` floats in dense planes, with -INFINITY in every channel of an invalid
 * pixel. `count` is channels * height * width.
 */
graflow_status graflow_flow_to_planar(const struct graflow_image *flow,
                                      float *out,
                                      size_t count,
                                      struct graflow_error *error);

/**
 * Samples `image`, of float or uint8_t, bilinearly at each pixel's position plus its flow. Pixels
 * with invalid flow become 0.
 *
 * `out` has `count` values of the image's type: the flow's width * height * the image's channels.
 * It is interleaved if the image's `channel_stride` is 1, and otherwise planar.
 */
graflow_status graflow_flow_warp(const struct graflow_image *flow,
                                 const struct graflow_image *image,
                                 uint32_t border,
                                 const struct graflow_pool *pool,
                                 void *out,
                                 size_t count,
                                 struct graflow_error *error);

/**
 * Chains flow from frame A to B with flow from B to C. `out` is two planes of the size of `first`,
 * with -INFINITY where the chain leaves the picture or meets invalid flow.
 */
graflow_status graflow_flow_compose(const struct graflow_image *first,
                                    const struct graflow_image *second,
                                    const struct graflow_pool *pool,
                                    float *out,
                                    size_t count,
                                    struct graflow_error *error);

/**
 * Resamples flow to one plane of width * height for each channel. Two channels are optical flow,
 * which is scaled to the new pixels.
 */
graflow_status graflow_flow_resize(const struct graflow_image *flow,
                                   size_t width,
                                   size_t height,
                                   const struct graflow_pool *pool,
                                   float *out,
                                   size_t count,
                                   struct graflow_error *error);

/**
 * Writes 1 for each pixel of `forward` that `backward` brings back to itself, and otherwise 0.
 * The squared length of their sum may reach `relative` times the sum of their squared lengths,
 * plus `absolute`. The usual values are 0.01 and 0.5.
 */
graflow_status graflow_flow_consistency(const struct graflow_image *forward,
                                        const struct graflow_image *backward,
                                        float relative,
                                        float absolute,
                                        const struct graflow_pool *pool,
                                        uint8_t *out,
                                        size_t count,
                                        struct graflow_error *error);

/**
 * Paints flow with the Middlebury colour wheel, three bytes a pixel. Invalid pixels are black.
 * Flow of `max_length` is fully saturated; 0 stands for the longest in this field.
 */
graflow_status graflow_flow_color(const struct graflow_image *flow,
                                  float max_length,
                                  const struct graflow_pool *pool,
                                  uint8_t *rgb,
                                  size_t count,
                                  struct graflow_error *error);

/**
 * Compares predicted flow with the truth.
 */
graflow_status graflow_flow_compare(const struct graflow_image *predicted,
                                    const struct graflow_image *truth,
                                    float threshold,
                                    struct graflow_flow_score *score,
                                    struct graflow_error *error);

/**
 * Reads `count` rows from row `first` of an .oflow, .sflow or .flo file into `buffer`, which has
 * room for `capacity` floats, and describes them in `rows`. Every flow operation takes such rows.
 *
 * `height`, unless it is NULL, gets the height of the whole field. A `count` of 0 needs no buffer,
 * and tells the width, the channels and the height.
 */
graflow_status graflow_flow_read_rows(const struct graflow_reader *reader,
                                      size_t first,
                                      size_t count,
                                      float *buffer,
                                      size_t capacity,
                                      struct graflow_image *rows,
                                      size_t *height,
                                      struct graflow_error *error);

/**
 * Reads only a graph.bin into a frame, whose flow and planes are then empty. `memory` needs
 * `graflow_frame_bytes` with `max_pixels` set to 0. No ids are validated.
 */
graflow_status graflow_frame_read_graph(const struct graflow_frame_options *options,
                                        const struct graflow_reader *reader,
                                        void *memory,
                                        size_t memory_bytes,
                                        struct graflow_frame *frame,
                                        struct graflow_error *error);

/**
 * Opens the mask and adjacency files of `graflow_frame_files`, and gives the mask's size. Of the
 * options, `num_adja`, `num_neigb` and `GRAFLOW_FRAME_INT32` count. `memory` has at least
 * `GRAFLOW_ADJACENCY_ROWS_BYTES`.
 */
graflow_status graflow_adjacency_rows_open(const struct graflow_frame_options *options,
                                           const struct graflow_reader *mask,
                                           const struct graflow_reader *adjacency,
                                           void *memory,
                                           size_t memory_bytes,
                                           struct graflow_adjacency_rows **rows,
                                           size_t *width,
                                           size_t *height,
                                           struct graflow_error *error);

/**
 * Reads the next image row into `mask` [width], `anchors` [num_adja][width] and `neighbours`
 * [num_neigb][width]. Anchors are int16_t, or int32_t with `GRAFLOW_FRAME_INT32`. After an error
 * the outputs are void, and the same row can be tried again.
 */
graflow_status graflow_adjacency_rows_next(struct graflow_adjacency_rows *rows,
                                           uint8_t *mask,
                                           void *anchors,
                                           int32_t *neighbours,
                                           struct graflow_error *error);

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
