/* graflow: graph and flow workloads in memory that the caller owns. MIT OR Apache-2.0.
 *
 * Arguments  The object comes first, or for a call that makes one, the memory that it will live in.
 *            Then come the inputs, a pool, memory and scratch, the outputs, and a graflow_error.
 * Status     A call that can fail returns a graflow_status, 0 on success. The error may be NULL.
 * Outputs    None needs initialising, and none holds a result after a failure. One that must be
 *            freed is then NULL, unless the fault was an overlap: what a call writes must not
 *            overlap any other argument.
 * Lengths    They count elements unless their name says bytes. A pointer may be NULL where its
 *            length is 0. A `capacity` is room, and any other length is exact. Too little room,
 *            or none, gives GRAFLOW_ERROR_CAPACITY, and the error's `needed` says how much to give.
 * Memory     A (void *, bytes) pair may have any address. A *_bytes function or macro says how much
 *            is needed, or SIZE_MAX if nothing would do. Scratch is free again on return.
 * Handles    One in the caller's memory needs no freeing, and must not be moved. Once that memory
 *            is wiped, or a failed call has reused it, the handle gives GRAFLOW_ERROR_STALE.
 * Codes      An unknown code or flag gives GRAFLOW_ERROR_OUT_OF_RANGE.
 * Files      Calls that take a path end in _read_file, _write_file or _draw. GRAFLOW_BARE_METAL
 *            hides them and all others that allocate.
 *
 * Generated from ffi/src by .ci/header. Do not edit. */

#ifndef GRAFLOW_H
#define GRAFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * An unused place in a list of nodes.
 */
#define GRAFLOW_NO_NODE 4294967295

/**
 * The most edges that leave a node of a `graflow_deform_graph`.
 */
#define GRAFLOW_DEFORM_NEIGHBOURS 8

/**
 * A pixel's mark: the mesh has the triangle (x, y), (x, y + 1), (x + 1, y).
 */
#define GRAFLOW_MARK_UPPER 1

/**
 * The mesh has the triangle (x + 1, y + 1), (x + 1, y), (x, y + 1).
 */
#define GRAFLOW_MARK_LOWER 2

/**
 * The pixel is a corner of a triangle.
 */
#define GRAFLOW_MARK_VERTEX 4

/**
 * The pixel survived erosion.
 */
#define GRAFLOW_MARK_INNER 8

/**
 * The pixel was sampled as a node, which may since have been dropped for lack of edges.
 */
#define GRAFLOW_MARK_SAMPLE 16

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

/**
 * The memory for a `graflow_adjacency_rows`.
 */
#define GRAFLOW_ADJACENCY_ROWS_BYTES 256

/**
 * As the number of an input, the node's first free data input.
 */
#define GRAFLOW_FIRST_FREE 4294967295

/**
 * The memory for the handle of a graph.
 */
#define GRAFLOW_HETERO_BYTES 1024

/**
 * The most attributes that one call of this API takes.
 */
#define GRAFLOW_MAX_ATTRIBUTES 16

/**
 * The memory that `graflow_operator_define` needs.
 */
#define GRAFLOW_OPERATOR_BYTES 1792

/**
 * The memory that `graflow_model_open` needs.
 */
#define GRAFLOW_MODEL_BYTES 208

/**
 * The memory that `graflow_session_start` needs for the handle.
 */
#define GRAFLOW_SESSION_BYTES 320

/**
 * The most spatial axes.
 */
#define GRAFLOW_SPARSE_MAX_AXES 4

/**
 * The row of a point that has no voxel.
 */
#define GRAFLOW_SPARSE_NO_ROW 4294967295

/**
 * The size of a key's id, with its final zero byte.
 */
#define GRAFLOW_SPARSE_ID_BYTES 64

/**
 * Room for the text of any key.
 */
#define GRAFLOW_SPARSE_KEY_TEXT_BYTES 264

/**
 * The part of `graflow_sparse_manager_bytes` that is the handle.
 */
#define GRAFLOW_SPARSE_MANAGER_BYTES 256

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

/**
 * The most tensors in the query of graflow_tree_search_model.
 */
#define GRAFLOW_TREE_MAX_QUERY 8

/**
 * The major version of this header.
 */
#define GRAFLOW_VERSION_MAJOR 0

/**
 * The minor version of this header. Before 1.0, a new one may change the ABI.
 */
#define GRAFLOW_VERSION_MINOR 1

/**
 * The patch version of this header.
 */
#define GRAFLOW_VERSION_PATCH 0

/**
 * Reads a frame's mask and planes one image row at a time. It keeps copies of its readers, and
 * borrows their contexts and the memory that it was made in. One thread uses it at a time.
 */
typedef struct graflow_adjacency_rows graflow_adjacency_rows;

/**
 * An editable graph in the caller's memory. It copies names, attributes and constants, and
 * borrows operators and that memory. Threads may share it in the calls that take it as const.
 *
 * An edit that fails changes nothing.
 */
typedef struct graflow_graph graflow_graph;

/**
 * A graph with typed nodes and relations. Ids count from 0 within each type and each relation.
 * It borrows all the arrays and memory that it was given, unless it came from
 * `graflow_hetero_read_file`. Threads may share it in the calls that take it as const.
 */
typedef struct graflow_hetero graflow_hetero;

/**
 * One node whose outputs are being worked out, valid until the operator's `infer` returns. As
 * with a `graflow_step`, it serves that thread alone: return the status of a call that fails.
 */
typedef struct graflow_infer graflow_infer;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Owns what was read from files, and borrows nothing. Views into it last until it is freed. It
 * never changes, so threads may share it.
 */
typedef struct graflow_loaded graflow_loaded;
#endif

/**
 * A checked model image. From `graflow_model_open` it borrows the image and its memory, and from
 * any other call it owns them. It never changes, so threads may share it.
 */
typedef struct graflow_model graflow_model;

/**
 * The compile-time half of an operator, for graphs. Each built-in one is exported as
 * `graflow_op_NAME`; declare it as `extern const graflow_operator graflow_op_linear;`, with C
 * linkage. `graflow operators` lists their ports and attributes. One from
 * `graflow_operator_define` borrows its memory and what its definition points to. Threads may
 * share either.
 */
typedef struct graflow_operator graflow_operator;

/**
 * A model with an arena to run in. It borrows the image, the kernels and their table, its memory
 * and the arena, but not the model's handle. One thread uses it at a time.
 */
typedef struct graflow_session graflow_session;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * A model that is not compiled yet, and the choices with which to compile it. It borrows only the
 * operators that it is given. One thread uses it at a time. Free it with `graflow_source_free`.
 */
typedef struct graflow_source graflow_source;
#endif

/**
 * Sets of voxels by key, and the kernel maps between them. It borrows the memory that it was made
 * in. Threads may share it in the calls that take it as const. A failed call leaves it as it was.
 */
typedef struct graflow_sparse_manager graflow_sparse_manager;

/**
 * One step of a run, valid until the kernel's `forward` returns. It serves that thread alone.
 * The calls on it take no `graflow_error`: return their status, and the run reports the cause.
 */
typedef struct graflow_step graflow_step;

/**
 * A retrieval tree. Nodes are numbered breadth first from the root, which is 0. Layers count from
 * 0 at the root and levels from 1. It borrows the image and the memory that it was given, unless
 * it came from `graflow_tree_read_file`. Threads may share it in the calls that take it as const.
 */
typedef struct graflow_tree graflow_tree;

/**
 * `GRAFLOW_OK` or one of the `GRAFLOW_ERROR_*` codes.
 */
typedef int32_t graflow_status;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * One of the `GRAFLOW_READ_*` codes.
 */
typedef uint32_t graflow_reading;
#endif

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
 * One of the `GRAFLOW_DTYPE_*` codes.
 */
typedef uint32_t graflow_dtype;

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

#if !defined(GRAFLOW_BARE_METAL)
/**
 * A tensor with a name.
 */
typedef struct graflow_array {
  /**
   * UTF-8 that ends in a zero byte.
   */
  const char *name;
  /**
   * The values.
   */
  struct graflow_tensor tensor;
} graflow_array;
#endif

/**
 * One of the `GRAFLOW_SIMD_*` levels. All but the scalar one fuse multiply and add, so their
 * results can differ from its in the last bits.
 */
typedef uint32_t graflow_simd;

/**
 * One share of a job. Call it as `task(job, index)`.
 */
typedef void (*graflow_task)(void *job, size_t index);

/**
 * The threads and the SIMD level that a call runs on. NULL or all zeros is the calling thread
 * alone, at the widest level. Results do not depend on the number of workers.
 */
typedef struct graflow_pool {
  /**
   * How many tasks can run at once.
   */
  size_t workers;
  /**
   * Must call `task(job, i)` exactly once for each `i` below `count`, on any threads, and
   * return when all those calls have returned. It may be NULL if `workers` is 0 or 1.
   */
  void (*run)(void *context, graflow_task task, void *job, size_t count);
  /**
   * Passed to `run`.
   */
  void *context;
  /**
   * The level. One that the processor lacks gives `GRAFLOW_ERROR_UNSUPPORTED`.
   */
  graflow_simd simd;
} graflow_pool;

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
 * What is to be tracked: the pixels that have a depth and lie in the mask.
 */
typedef struct graflow_surface {
  /**
   * `width * height` depths, row by row. 0 is unknown.
   */
  const uint16_t *depth;
  /**
   * As many bytes, 0 to leave a pixel out, or NULL to keep them all.
   */
  const uint8_t *mask;
  /**
   * Pixels in a row.
   */
  size_t width;
  /**
   * Rows.
   */
  size_t height;
  /**
   * The depth value of one metre: 1000 for millimetres.
   */
  float units_per_metre;
  /**
   * The camera.
   */
  struct graflow_intrinsics intrinsics;
} graflow_surface;

/**
 * How a deformation graph is built. Start from `graflow_track_options_default().graph`.
 */
typedef struct graflow_deform_options {
  /**
   * The least distance between nodes. Edges and anchors reach twice as far.
   */
  float node_coverage;
  /**
   * How many rings of pixels at the surface's rim get no nodes.
   */
  uint32_t erosion;
  /**
   * Neighbouring pixels that are further apart than this are on different surfaces.
   */
  float max_side;
} graflow_deform_options;

/**
 * Points that follow a few nodes each, which are called their anchors.
 */
typedef struct graflow_skin {
  /**
   * The number of points.
   */
  size_t count;
  /**
   * Anchors for each point, from 1 to 8.
   */
  size_t per_point;
  /**
   * x, y and z of each point at rest.
   */
  const float *points;
  /**
   * `per_point` nodes for each point. Any may be `GRAFLOW_NO_NODE`.
   */
  const uint32_t *anchors;
  /**
   * The weight of each anchor. Those of a point should sum to 1.
   */
  const float *weights;
} graflow_skin;

/**
 * A deformation graph and the pixels that it moves. It points into the memory it was built in.
 */
typedef struct graflow_deform_graph {
  /**
   * The number of nodes.
   */
  size_t node_count;
  /**
   * x, y and z of each node.
   */
  const float *nodes;
  /**
   * Each node's pixel, as `y * width + x`.
   */
  const uint32_t *node_pixels;
  /**
   * `GRAFLOW_DEFORM_NEIGHBOURS` nodes for each node, nearest first, then `GRAFLOW_NO_NODE`.
   */
  const uint32_t *edges;
  /**
   * The weight of each of `edges`.
   */
  const float *edge_weights;
  /**
   * Each node's connected part, numbered in the order of their lowest nodes.
   */
  const uint32_t *clusters;
  /**
   * Each pixel's `GRAFLOW_MARK_*` bits.
   */
  const uint8_t *marks;
  /**
   * Every pixel, with up to 4 anchors, nearest first. One that is off the surface is at 0, 0, 0.
   */
  struct graflow_skin skin;
} graflow_deform_graph;

/**
 * How a node moves: a point p near the node g goes to `rotation * (p - g) + g + translation`.
 */
typedef struct graflow_motion {
  /**
   * A rotation matrix, row by row.
   */
  float rotation[9];
  /**
   * How far the node itself moves.
   */
  float translation[3];
} graflow_motion;

/**
 * How a solve went.
 */
typedef struct graflow_fit {
  /**
   * Connected parts of the graph.
   */
  size_t clusters;
  /**
   * Clusters that no match is anchored to. Their nodes stay at rest.
   */
  size_t unmatched_clusters;
  /**
   * Matches that were faded in the last step.
   */
  size_t outliers;
  /**
   * The median distance left between a moved point and its match, from a sample of 255.
   */
  float median_miss;
  /**
   * The norm of all weighted residuals before the last step.
   */
  float residual;
  /**
   * Conjugate-gradient iterations in all steps.
   */
  uint32_t linear_iterations;
} graflow_fit;

/**
 * What `graflow_track` found. It points into that call's memory.
 */
typedef struct graflow_tracking {
  /**
   * x, y and z of each pixel's motion, row by row, or negative infinity if it is not tracked.
   */
  const float *scene_flow;
  /**
   * How many pixels are tracked.
   */
  size_t tracked_pixels;
  /**
   * The graph of the source frame.
   */
  struct graflow_deform_graph graph;
  /**
   * How each node moved.
   */
  const struct graflow_motion *motions;
  /**
   * For each node, 1 if its cluster has a match, or else 0: its motion is then unknown.
   */
  const uint8_t *matched;
  /**
   * How many matches the graph was fitted to.
   */
  size_t match_count;
  /**
   * How the fit went.
   */
  struct graflow_fit fit;
} graflow_tracking;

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
   * Flow is valid where every channel is finite and, unless this is 0, of at most this
   * magnitude.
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
 * Two frames of one size from one camera.
 */
typedef struct graflow_frame_pair {
  /**
   * What is tracked.
   */
  struct graflow_surface source;
  /**
   * The target's depth, in the source's size and units.
   */
  const uint16_t *target_depth;
  /**
   * The optical flow from source to target.
   */
  struct graflow_image flow;
} graflow_frame_pair;

/**
 * The weights of the energy, and how hard to minimise it. Start from
 * `graflow_track_options_default().solve` or `graflow_solve_options_neural_tracking()`.
 */
typedef struct graflow_solve_options {
  /**
   * Gauss-Newton steps.
   */
  uint32_t iterations;
  /**
   * The weight of a match's squared miss in pixels.
   */
  float flow_weight;
  /**
   * The weight of a match's squared miss in depth.
   */
  float depth_weight;
  /**
   * The weight of an edge's squared residual.
   */
  float stiffness;
  /**
   * Added to the diagonal of the normal equations.
   */
  float damping;
  /**
   * A match fades when it misses by more than both this and four median misses. It halves with
   * each step, down to an eighth. 0 trusts every match.
   */
  float outlier_distance;
  /**
   * Each step's linear solve ends when its residual has shrunk to this share.
   */
  float tolerance;
} graflow_solve_options;

/**
 * The largest problem that a block of scratch is sized for.
 */
typedef struct graflow_solve_capacity {
  /**
   * Nodes.
   */
  size_t nodes;
  /**
   * Directed edges.
   */
  size_t edges;
  /**
   * Pairs of nodes that share an edge or a matched point: about 6 for each node with 4 anchors
   * per point, and 12 with 8. If there are more, the error says how many.
   */
  size_t pairs;
  /**
   * Matches.
   */
  size_t matches;
  /**
   * Anchors per point.
   */
  size_t per_point;
} graflow_solve_capacity;

/**
 * A point, and where the target frame sees it.
 */
typedef struct graflow_match {
  /**
   * The point's row in a skin.
   */
  uint32_t point;
  /**
   * Its column in the target.
   */
  float x;
  /**
   * Its row in the target.
   */
  float y;
  /**
   * Its depth in the target, in metres.
   */
  float depth;
  /**
   * A factor for its residuals, normally 1.
   */
  float confidence;
} graflow_match;

/**
 * A graph, and the matches that it should follow.
 */
typedef struct graflow_deform_problem {
  /**
   * x, y and z of each node at rest.
   */
  const float *nodes;
  /**
   * The number of nodes.
   */
  size_t node_count;
  /**
   * From and to for each edge, which asks `to` to move as the motion of `from` would move it.
   */
  const uint32_t *edges;
  /**
   * A factor for each edge's residual, or NULL for 1.
   */
  const float *edge_weights;
  /**
   * The number of edges.
   */
  size_t edge_count;
  /**
   * Where some of the skin's points went.
   */
  const struct graflow_match *matches;
  /**
   * The number of matches.
   */
  size_t match_count;
  /**
   * The points that the matches name.
   */
  struct graflow_skin skin;
  /**
   * The camera.
   */
  struct graflow_intrinsics intrinsics;
} graflow_deform_problem;

/**
 * The settings of `graflow_track`.
 */
typedef struct graflow_track_options {
  /**
   * How the graph is built. Its `max_side` also says where the target has a depth edge.
   */
  struct graflow_deform_options graph;
  /**
   * How it is fitted.
   */
  struct graflow_solve_options solve;
} graflow_track_options;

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
 * One of the `GRAFLOW_FLOW_*` codes.
 */
typedef uint32_t graflow_flow_format;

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
   * `[2][max_edges]` positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
   */
  const int16_t *edges;
  /**
   * The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
   */
  const int32_t *edges32;
  /**
   * `[max_edges]`, 1 for a live edge.
   */
  const uint8_t *edges_mask;
  /**
   * `[max_nodes]` positions among the masked pixels in row-major order, ascending.
   */
  const int32_t *nodes;
  /**
   * `[max_nodes]`, 1 for a live node.
   */
  const uint8_t *nodes_mask;
  /**
   * `[height][width]`, 0 or 1.
   */
  const uint8_t *mask;
  /**
   * src_v_id: `[num_adja][height][width]` positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
   */
  const int16_t *anchors;
  /**
   * The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
   */
  const int32_t *anchors32;
  /**
   * src_neigb_id: `[num_neigb][height][width]` positions among the masked pixels.
   */
  const int32_t *neighbours;
} graflow_frame;

/**
 * One of the `GRAFLOW_LAYOUT_*` codes.
 */
typedef uint32_t graflow_layout;

/**
 * One of the `GRAFLOW_BORDER_*` codes.
 */
typedef uint32_t graflow_border;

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
 * The most that a graph holds at one time.
 */
typedef struct graflow_graph_capacity {
  /**
   * Nodes, including inputs, constants and outputs.
   */
  size_t nodes;
  /**
   * Input and output ports of all nodes together.
   */
  size_t ports;
  /**
   * Views.
   */
  size_t views;
  /**
   * Dims.
   */
  size_t dims;
  /**
   * Bytes of names, attributes and constants, and 36 more for each node that computes.
   */
  size_t data_bytes;
} graflow_graph_capacity;

/**
 * An ordered set of nodes. 0 is none.
 */
typedef uint64_t graflow_view;

/**
 * A node. 0 is none. Once the node is removed, its handle gives `GRAFLOW_ERROR_STALE`.
 */
typedef uint64_t graflow_node;

/**
 * A constant length, or `GRAFLOW_AXIS_DIM` plus the position of a dim.
 */
typedef uint32_t graflow_axis;

/**
 * What is known of a tensor before it has values.
 */
typedef struct graflow_type {
  /**
   * The type of the elements.
   */
  graflow_dtype dtype;
  /**
   * How many entries of `axes` count.
   */
  uint32_t rank;
  /**
   * Outermost first.
   */
  graflow_axis axes[GRAFLOW_MAX_RANK];
} graflow_type;

/**
 * One of the `GRAFLOW_PASS_*` codes.
 */
typedef uint32_t graflow_pass;

/**
 * An input or an output of a node. Data inputs are numbered before parameter inputs.
 */
typedef struct graflow_port {
  /**
   * The node, or 0 for no port.
   */
  graflow_node node;
  /**
   * Counted from 0.
   */
  size_t port;
} graflow_port;

/**
 * What to compile, and how much room the compiler has. With all but the first two fields zero, it
 * is the forward pass of the whole graph.
 */
typedef struct graflow_compile_options {
  /**
   * Room for this many tensors, those made by fusing and differentiating included.
   */
  size_t values;
  /**
   * Room for all constants, each rounded up to 64 bytes, with their folded and packed forms.
   */
  size_t constant_bytes;
  /**
   * Unless 0, only this view.
   */
  graflow_view view;
  /**
   * Unless 0, only this node.
   */
  graflow_node node;
  /**
   * The type of each of up to 16 ports that are fed from outside, or are required and free.
   * They become inputs of the model, in the order of the schedule.
   */
  const struct graflow_type *open;
  /**
   * How many there are.
   */
  size_t open_count;
  /**
   * What the image computes.
   */
  graflow_pass pass;
  /**
   * For training, the number to make smaller.
   */
  struct graflow_port loss;
  /**
   * For training, the rate.
   */
  struct graflow_port rate;
} graflow_compile_options;

/**
 * One of the `GRAFLOW_ATTRIBUTE_*` codes.
 */
typedef uint32_t graflow_attribute_kind;

/**
 * One setting of an operator. Only the fields that `kind` names are read.
 */
typedef struct graflow_attribute {
  /**
   * Its name.
   */
  const char *name;
  /**
   * Which fields hold its value.
   */
  graflow_attribute_kind kind;
  /**
   * An integer.
   */
  int32_t integer;
  /**
   * A float.
   */
  float real;
  /**
   * Text or a list.
   */
  const void *items;
  /**
   * The length of a list.
   */
  size_t count;
} graflow_attribute;

/**
 * UTF-8 that someone else owns, with no zero byte at its end. Print it with `%.*s`.
 */
typedef struct graflow_name {
  /**
   * The first byte.
   */
  const char *text;
  /**
   * How many bytes there are.
   */
  size_t bytes;
} graflow_name;

/**
 * One of the `GRAFLOW_ROLE_*` codes: what a node does.
 */
typedef uint32_t graflow_role;

/**
 * What a node is, and its ports. The names and the tensor are valid until the graph next changes.
 */
typedef struct graflow_node_info {
  /**
   * Its name.
   */
  struct graflow_name name;
  /**
   * What it does.
   */
  graflow_role role;
  /**
   * The values of a constant or a weight, aligned to 4 bytes, or else all zeros.
   */
  struct graflow_tensor tensor;
  /**
   * The type of an input of the model, or else all zeros.
   */
  struct graflow_type input;
  /**
   * The name of its operator, or nothing.
   */
  struct graflow_name op;
  /**
   * Inputs that carry activations.
   */
  size_t data_inputs;
  /**
   * Inputs that carry weights.
   */
  size_t parameter_inputs;
  /**
   * Outputs.
   */
  size_t outputs;
  /**
   * Data inputs with no edge.
   */
  size_t free_data_inputs;
  /**
   * Inputs of either kind with an edge.
   */
  size_t connected_inputs;
  /**
   * Outputs with at least one edge.
   */
  size_t connected_outputs;
  /**
   * Whether every input has an edge.
   */
  bool valid;
} graflow_node_info;

/**
 * The counts of a graph, or the capacities for one.
 */
typedef struct graflow_hetero_size {
  /**
   * Node types.
   */
  size_t types;
  /**
   * Relations.
   */
  size_t relations;
  /**
   * Nodes of all types.
   */
  size_t nodes;
  /**
   * Edges of all relations.
   */
  size_t edges;
} graflow_hetero_size;

/**
 * The arrays of a graph. The last four map a graph that was made from another back to it, type
 * after type or relation after relation. Each is NULL where there is no such map.
 */
typedef struct graflow_hetero_columns {
  /**
   * The lengths.
   */
  struct graflow_hetero_size size;
  /**
   * types + 1 running totals of nodes, from 0.
   */
  const uint32_t *node_starts;
  /**
   * The source type of each relation.
   */
  const uint32_t *src_types;
  /**
   * The destination type of each relation.
   */
  const uint32_t *dst_types;
  /**
   * relations + 1 running totals of edges, from 0.
   */
  const uint32_t *edge_starts;
  /**
   * The source of each edge.
   */
  const uint32_t *src;
  /**
   * The destination of each edge.
   */
  const uint32_t *dst;
  /**
   * The parent's id of each node.
   */
  const uint32_t *node_ids;
  /**
   * The parent's id of each edge.
   */
  const uint32_t *edge_ids;
  /**
   * After flattening, the parent's type of each node.
   */
  const uint32_t *node_types;
  /**
   * After flattening, the parent's relation of each edge.
   */
  const uint32_t *edge_types;
} graflow_hetero_columns;

/**
 * A named array with a row for each node of a type or each edge of a relation, or a file's label.
 */
typedef struct graflow_hetero_feature {
  /**
   * Its name.
   */
  struct graflow_name name;
  /**
   * Unless 0, `owner` is a relation, not a node type.
   */
  uint32_t of_edges;
  /**
   * The node type or the relation.
   */
  size_t owner;
  /**
   * The values, which may be at any address.
   */
  struct graflow_tensor tensor;
} graflow_hetero_feature;

/**
 * A list of ids for each node type, or for each relation.
 */
typedef struct graflow_hetero_lists {
  /**
   * The number of lists.
   */
  size_t count;
  /**
   * count + 1 running totals of ids, from 0.
   */
  const uint32_t *starts;
  /**
   * The ids, list after list.
   */
  const uint32_t *ids;
} graflow_hetero_lists;

/**
 * Where an operation writes its graph. That graph borrows this memory but not its parent. It has
 * no names or features until graflow_hetero_carry gives it its parent's.
 */
typedef struct graflow_hetero_output {
  /**
   * The parent's types and relations, and the most nodes and edges that the result may have. An
   * operation that keeps its parent's nodes needs no room for nodes.
   */
  struct graflow_hetero_size room;
  /**
   * At any address.
   */
  void *memory;
  /**
   * At least graflow_hetero_output_bytes(room).
   */
  size_t memory_bytes;
} graflow_hetero_output;

/**
 * One of the `GRAFLOW_DGL_*` bits, or for several formats their sum.
 */
typedef uint32_t graflow_dgl_format;

/**
 * `GRAFLOW_HETERO_IN` or `GRAFLOW_HETERO_OUT`.
 */
typedef uint32_t graflow_direction;

/**
 * One relation's edges grouped by one end, with ascending ids for each node.
 */
typedef struct graflow_hetero_adjacency {
  /**
   * The number of nodes at that end.
   */
  size_t nodes;
  /**
   * nodes + 1 running totals of edges.
   */
  const uint32_t *starts;
  /**
   * The other end of each edge.
   */
  const uint32_t *neighbours;
  /**
   * The id of each edge.
   */
  const uint32_t *edge_ids;
} graflow_hetero_adjacency;

/**
 * The index of every relation in one direction. It can be built on a host and kept in flash.
 */
typedef struct graflow_hetero_index {
  /**
   * The nodes at the indexed end, summed over the relations.
   */
  size_t rows;
  /**
   * relations + 1 running totals, from 0: where each relation's part of `starts` begins.
   */
  const uint32_t *offsets;
  /**
   * rows + relations entries: the `starts` of one relation after another.
   */
  const uint32_t *starts;
  /**
   * The other end of each edge.
   */
  const uint32_t *neighbours;
  /**
   * The id of each edge.
   */
  const uint32_t *edge_ids;
} graflow_hetero_index;

/**
 * One of the `GRAFLOW_REDUCE_*` codes: how several rows become one.
 */
typedef uint32_t graflow_reduction;

/**
 * An edge and its ends.
 */
typedef struct graflow_hetero_edge {
  /**
   * The source node.
   */
  uint32_t src;
  /**
   * The destination node.
   */
  uint32_t dst;
  /**
   * The id within its relation.
   */
  uint32_t id;
} graflow_hetero_edge;

/**
 * One of the `GRAFLOW_ACTIVATION_*` codes. Each is defined as in torch.
 */
typedef uint32_t graflow_activation_kind;

/**
 * The function that follows a layer. All zeros is none.
 */
typedef struct graflow_activation {
  /**
   * Which one.
   */
  graflow_activation_kind kind;
  /**
   * Its first setting, if it has one.
   */
  float alpha;
  /**
   * Its second.
   */
  float beta;
} graflow_activation;

/**
 * One of the `GRAFLOW_FUNCTION_*` codes. Each is defined as in torch.
 */
typedef uint32_t graflow_function;

/**
 * One of the `GRAFLOW_ARITHMETIC_*` codes. A NaN on either side gives NaN.
 */
typedef uint32_t graflow_arithmetic;

/**
 * Rows in groups, as in a CSR matrix: group g is `items[starts[g]]` up to `items[starts[g + 1]]`.
 */
typedef struct graflow_groups {
  /**
   * The number of groups.
   */
  size_t count;
  /**
   * Where each group begins, from 0, and then the number of items.
   */
  const uint32_t *starts;
  /**
   * The row of each item.
   */
  const uint32_t *items;
} graflow_groups;

/**
 * Any of the `GRAFLOW_PRODUCT_*` bits.
 */
typedef uint32_t graflow_product_flags;

/**
 * For each i below `rows`, row `sources[i]` of `x` times the weights, plus the bias, goes to row
 * `destinations[i]` of `out`. A dense layer leaves all that follows `rows` zero.
 */
typedef struct graflow_product {
  /**
   * Rows of `inputs` values.
   */
  const void *x;
  /**
   * The type of `x`: float, uint8_t or int8_t.
   */
  graflow_dtype dtype;
  /**
   * How many values `x` has in all.
   */
  size_t x_count;
  /**
   * (inputs, outputs) values, or packed ones.
   */
  const float *weights;
  /**
   * The length of a row of `x`.
   */
  size_t inputs;
  /**
   * The length of a row of `out`.
   */
  size_t outputs;
  /**
   * How many rows are multiplied.
   */
  size_t rows;
  /**
   * Whether the weights are packed, and whether `out` is added to.
   */
  graflow_product_flags flags;
  /**
   * `outputs` values, or NULL.
   */
  const float *bias;
  /**
   * Applied last. It must be none if there are `destinations`.
   */
  struct graflow_activation activation;
  /**
   * `rows` rows of `x`, or NULL for each in turn.
   */
  const uint32_t *sources;
  /**
   * `rows` rows of `out`, or NULL for each in turn. They may repeat, and others keep their values.
   */
  const uint32_t *destinations;
  /**
   * Values from one row of `x` to the next, or 0 for `inputs`. Rows may overlap.
   */
  size_t x_stride;
  /**
   * Values from one row of `out` to the next, or 0 for `outputs`.
   */
  size_t out_stride;
} graflow_product;

/**
 * A row-major tensor seen from one axis. The last axis of a matrix is {rows, columns, 1}.
 */
typedef struct graflow_along {
  /**
   * The product of the axes before it.
   */
  size_t outer;
  /**
   * Its length.
   */
  size_t length;
  /**
   * The product of the axes after it.
   */
  size_t inner;
} graflow_along;

/**
 * Where the elements of a tensor lie in an array, as in numpy or DLPack. All must lie within it.
 */
typedef struct graflow_strided {
  /**
   * The type of the elements.
   */
  graflow_dtype dtype;
  /**
   * How many entries of `shape` and `strides` count.
   */
  uint32_t rank;
  /**
   * The length of each axis, outermost first.
   */
  size_t shape[GRAFLOW_MAX_RANK];
  /**
   * Elements from one position of each axis to the next. It may be 0 or negative.
   */
  ptrdiff_t strides[GRAFLOW_MAX_RANK];
  /**
   * The position of the first element in the array.
   */
  size_t start;
  /**
   * How many elements the array has.
   */
  size_t count;
} graflow_strided;

/**
 * How a window moves along one axis. Taps, stride and dilation are from 1 to 32768, and the pads
 * at most that.
 */
typedef struct graflow_slide {
  /**
   * The length that it slides over.
   */
  size_t length;
  /**
   * How many positions it takes. In torch that is
   * (length + before + after - dilation * (taps - 1) - 1) / stride + 1.
   */
  size_t positions;
  /**
   * Its size.
   */
  size_t taps;
  /**
   * From one position to the next.
   */
  size_t stride;
  /**
   * From one tap to the next.
   */
  size_t dilation;
  /**
   * Padding before the first element.
   */
  size_t before;
  /**
   * Padding after the last.
   */
  size_t after;
} graflow_slide;

/**
 * A window over floats of shape (batch, 1 to 3 axes, channels).
 */
typedef struct graflow_window {
  /**
   * The number of images.
   */
  size_t batch;
  /**
   * How many entries of `axes` count.
   */
  uint32_t rank;
  /**
   * Outermost first, such as height and then width.
   */
  struct graflow_slide axes[3];
} graflow_window;

/**
 * One of the `GRAFLOW_POOLING_*` codes.
 */
typedef uint32_t graflow_pooling;

/**
 * Any of the `GRAFLOW_CONVOLUTION_*` bits.
 */
typedef uint32_t graflow_convolution_flags;

/**
 * A convolution. It has outputs times inputs / groups weights for each tap of the window.
 */
typedef struct graflow_convolution {
  /**
   * The geometry. Its batch, lengths and positions play no part in packing or in sizes.
   */
  struct graflow_window window;
  /**
   * Channels of `x`.
   */
  size_t inputs;
  /**
   * Channels of `out`.
   */
  size_t outputs;
  /**
   * The channels of both fall into this many equal groups, which do not mix. Usually 1.
   */
  size_t groups;
  /**
   * Whether it is transposed.
   */
  graflow_convolution_flags flags;
  /**
   * `outputs` values, or NULL.
   */
  const float *bias;
  /**
   * Applied last.
   */
  struct graflow_activation activation;
} graflow_convolution;

/**
 * The run-time half of an operator. A session is given a table of these, so firmware links only
 * those that it lists. Each built-in one is exported as `graflow_kernel_NAME`; declare it as
 * `extern const graflow_kernel graflow_kernel_linear;`, with C linkage.
 */
typedef struct graflow_kernel {
  /**
   * The name by which images refer to it.
   */
  const char *name;
  /**
   * Computes one step through the `graflow_step_*` calls. Any status but `GRAFLOW_OK` ends the
   * run.
   */
  graflow_status (*forward)(void *context, struct graflow_step *step);
  /**
   * Passed to `forward`.
   */
  void *context;
} graflow_kernel;

/**
 * An operator of the caller's own.
 */
typedef struct graflow_operator_definition {
  /**
   * Its name, and what it computes. The same outputs must follow from the same inputs.
   */
  const struct graflow_kernel *kernel;
  /**
   * Declares a node's outputs, dims and scratch through the `graflow_infer_*` calls. It is
   * given the kernel's context.
   */
  graflow_status (*infer)(void *context, struct graflow_infer *node);
  /**
   * The names of up to 16 inputs, all required.
   */
  const char *const *inputs;
  /**
   * How many there are.
   */
  size_t input_count;
  /**
   * How many of them, at the end, take weights.
   */
  size_t parameter_count;
  /**
   * The names of up to 8 outputs.
   */
  const char *const *outputs;
  /**
   * How many there are.
   */
  size_t output_count;
  /**
   * Its integer and float attributes, with their defaults.
   */
  const struct graflow_attribute *attributes;
  /**
   * How many there are.
   */
  size_t attribute_count;
  /**
   * NULL, or an operator that takes this one's inputs and then the gradient of its first
   * output, and gives the gradient of each input. Its attributes are set from those here.
   */
  const struct graflow_operator *gradient;
} graflow_operator_definition;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * The capacity of one dim.
 */
typedef struct graflow_dim_capacity {
  /**
   * The dim's name.
   */
  const char *dim;
  /**
   * The most that it can be.
   */
  size_t capacity;
} graflow_dim_capacity;
#endif

/**
 * What an image holds.
 */
typedef struct graflow_model_info {
  /**
   * The image.
   */
  const void *image;
  /**
   * Its size.
   */
  size_t image_bytes;
  /**
   * What the arena for one worker would be if tensors left no gaps.
   */
  size_t lower_bound_bytes;
  /**
   * The number of inputs.
   */
  size_t inputs;
  /**
   * The number of outputs.
   */
  size_t outputs;
  /**
   * The number of tensors that last from run to run, such as weights being trained.
   */
  size_t states;
  /**
   * The number of dims, derived ones included.
   */
  size_t dims;
  /**
   * The number of steps.
   */
  size_t steps;
  /**
   * The number of different kernels.
   */
  size_t kernels;
} graflow_model_info;

/**
 * One of the `GRAFLOW_PART_*` lists of a model.
 */
typedef uint32_t graflow_part_kind;

/**
 * One entry of a model's lists. Its names point into the image. What does not apply is zero.
 */
typedef struct graflow_part {
  /**
   * Its name.
   */
  struct graflow_name name;
  /**
   * The type of an input, an output or a state.
   */
  struct graflow_type tensor;
  /**
   * The capacity of a dim.
   */
  size_t capacity;
  /**
   * The kernel of a step.
   */
  struct graflow_name kernel;
} graflow_part;

/**
 * MinkowskiEngine's CoordinateMapKey. It is a plain value that borrows nothing.
 *
 * `{3 + 1}` is an unset key for three axes, and `{3 + 1, 1, {2, 2, 2}, "pruned"}` a set one.
 */
typedef struct graflow_sparse_key {
  /**
   * Values in a row of coordinates: the batch and the spatial axes.
   */
  uint32_t coordinate_size;
  /**
   * Whether the other two fields count.
   */
  uint32_t is_set;
  /**
   * One entry for each spatial axis.
   */
  uint32_t tensor_stride[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * Ends in a zero byte.
   */
  char id[GRAFLOW_SPARSE_ID_BYTES];
} graflow_sparse_key;

/**
 * A kernel map: pairs of rows, grouped by offset. Within an offset the output rows ascend.
 */
typedef struct graflow_sparse_pairs {
  /**
   * The number of offsets. They run as the engine's weights do: in MinkowskiEngine's layers the
   * first axis varies fastest.
   */
  size_t offsets;
  /**
   * The number of pairs.
   */
  size_t count;
  /**
   * Where each offset's pairs begin, and then `count`.
   */
  const uint32_t *starts;
  /**
   * The input row of each pair.
   */
  const uint32_t *inputs;
  /**
   * The output row of each pair.
   */
  const uint32_t *outputs;
  /**
   * The number of input voxels.
   */
  size_t input_rows;
  /**
   * The number of output voxels.
   */
  size_t output_rows;
} graflow_sparse_pairs;

/**
 * A convolution. If all that follows `outputs` is zero, it is a MinkowskiEngine checkpoint's.
 */
typedef struct graflow_sparse_weights {
  /**
   * (offsets, inputs, outputs) values, or (offsets, outputs) if it is channelwise.
   */
  const float *kernel;
  /**
   * `outputs` values, or NULL.
   */
  const float *bias;
  /**
   * Channels of the input.
   */
  size_t inputs;
  /**
   * Channels of the output.
   */
  size_t outputs;
  /**
   * Whether each channel only feeds itself.
   */
  uint32_t channelwise;
  /**
   * With GRAFLOW_PRODUCT_PACKED, each offset's matrix is from `graflow_weights_pack`, which is
   * faster. With GRAFLOW_PRODUCT_ACCUMULATE, the sums start from what `out` holds.
   */
  graflow_product_flags flags;
  /**
   * Applied last.
   */
  struct graflow_activation activation;
} graflow_sparse_weights;

/**
 * One of the codes from `GRAFLOW_SPARSE_ADD` on.
 */
typedef uint32_t graflow_combination;

/**
 * How much a manager can hold. A capacity error names the field, with "voxels" for `rows`.
 */
typedef struct graflow_sparse_capacity {
  /**
   * Spatial axes, from 1 to 4.
   */
  size_t axes;
  /**
   * Coordinate maps.
   */
  size_t maps;
  /**
   * Rows of all maps together.
   */
  size_t rows;
  /**
   * Kernel maps.
   */
  size_t kernel_maps;
  /**
   * Offsets of all kernel maps together.
   */
  size_t offsets;
  /**
   * Pairs of all kernel maps together.
   */
  size_t pairs;
  /**
   * The most rows that one call reads. A layer that creates voxels counts each row once for
   * every voxel that it can reach.
   */
  size_t work;
} graflow_sparse_capacity;

/**
 * One of the codes from `GRAFLOW_SPARSE_CONVOLUTION` on.
 */
typedef uint32_t graflow_sparse_kind;

/**
 * A MinkowskiEngine layer's geometry. Entries past the last axis are ignored.
 */
typedef struct graflow_sparse_layer {
  /**
   * Which layer it is.
   */
  graflow_sparse_kind kind;
  /**
   * The kernel's size along each axis.
   */
  uint32_t size[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * The layer's stride.
   */
  uint32_t stride[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * The distance between taps.
   */
  uint32_t dilation[GRAFLOW_SPARSE_MAX_AXES];
} graflow_sparse_layer;

/**
 * One of the `GRAFLOW_SPCONV_*` codes.
 */
typedef uint32_t graflow_spconv_kind;

/**
 * A spconv layer's geometry. Entries past the last axis are ignored.
 */
typedef struct graflow_spconv_layer {
  /**
   * Which layer it is.
   */
  graflow_spconv_kind kind;
  /**
   * The kernel's size along each axis.
   */
  uint32_t size[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * The layer's stride.
   */
  uint32_t stride[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * The distance between taps.
   */
  uint32_t dilation[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * Empty cells at each end of an axis.
   */
  uint32_t padding[GRAFLOW_SPARSE_MAX_AXES];
} graflow_spconv_layer;

/**
 * The largest layer that memory is sized for.
 */
typedef struct graflow_spconv_capacity {
  /**
   * Spatial axes, from 1 to 4.
   */
  size_t axes;
  /**
   * Voxels of the input.
   */
  size_t input_rows;
  /**
   * Voxels that the layer makes: 0 for a submanifold one.
   */
  size_t output_rows;
  /**
   * Pairs of its kernel map.
   */
  size_t pairs;
} graflow_spconv_capacity;

/**
 * The voxels of a SparseConvTensor.
 */
typedef struct graflow_spconv_voxels {
  /**
   * Distinct rows of a batch and the axes.
   */
  const int32_t *coords;
  /**
   * The number of rows.
   */
  size_t rows;
  /**
   * The spatial shape, within which all the coordinates lie.
   */
  uint32_t shape[GRAFLOW_SPARSE_MAX_AXES];
} graflow_spconv_voxels;

/**
 * How space is cut: a point's coordinate is floor((p - origin) / size), in the precision of the
 * points. `{3, {0.05, 0.05, 0.05}}` is MinkowskiEngine's sparse_quantize.
 */
typedef struct graflow_sparse_grid {
  /**
   * How many of a point's first columns are its position.
   */
  uint32_t axes;
  /**
   * A voxel's edge along each axis.
   */
  double size[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * The lowest corner of voxel 0.
   */
  double origin[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * Along an axis where this is not 0, points outside that many voxels are dropped.
   */
  uint32_t extent[GRAFLOW_SPARSE_MAX_AXES];
  /**
   * Whether coordinates come out as z, y, x, as spconv has them.
   */
  uint32_t reversed;
} graflow_sparse_grid;

#if !defined(GRAFLOW_BARE_METAL)
/**
 * A sum of `GRAFLOW_TREE_DISCARD_*` bits.
 */
typedef uint32_t graflow_tree_discard;
#endif

/**
 * A table with a row for each node, in any order. Columns that are NULL are left out, apart from
 * `ids` and one of `parents` and `codes`.
 */
typedef struct graflow_tree_rows {
  /**
   * The number of rows.
   */
  size_t count;
  /**
   * The ids. Those of leaves must differ from each other.
   */
  const uint64_t *ids;
  /**
   * The row of each row's parent, or GRAFLOW_TREE_NONE. Siblings keep the order of the rows.
   */
  const uint32_t *parents;
  /**
   * `width` floats for each row.
   */
  const float *embeddings;
  /**
   * The floats in one embedding, which may be 0.
   */
  size_t width;
  /**
   * Paddle's codes, which give the shape if `parents` is NULL.
   */
  const uint64_t *codes;
  /**
   * The children of each node in the complete tree that `codes` number.
   */
  uint32_t branch;
  /**
   * Probabilities or counts.
   */
  const float *probabilities;
  /**
   * XDL's categories.
   */
  const int32_t *categories;
  /**
   * The heights of a text file.
   */
  const int16_t *heights;
  /**
   * count + 1 running totals of the bytes of `names`, from 0.
   */
  const uint32_t *name_starts;
  /**
   * The names, one after another.
   */
  const char *names;
} graflow_tree_rows;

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
   * Its name, which may be empty.
   */
  struct graflow_name name;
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
 * Writes `count` scores for `nodes`, which ascend within one layer; higher is better. Returning
 * anything but GRAFLOW_OK ends the search with GRAFLOW_ERROR_IO, and that value as `needed`.
 */
typedef graflow_status (*graflow_tree_scorer)(void *context,
                                              const uint32_t *nodes,
                                              size_t count,
                                              float *scores);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Every array of a .npy, .npz, .safetensors, pickle, PyTorch checkpoint or PNG, as it is stored.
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

#if !defined(GRAFLOW_BARE_METAL)
/**
 * One array: a frame's adjacency as int32_t of shape (2, M, K), which is what a device loads.
 */
#define GRAFLOW_READ_ADJACENCY 3
#endif

/**
 * The widest that the processor has.
 */
#define GRAFLOW_SIMD_WIDEST 0

/**
 * Only the instructions that the build assumes.
 */
#define GRAFLOW_SIMD_SCALAR 1

/**
 * AVX2 with FMA.
 */
#define GRAFLOW_SIMD_AVX2 2

/**
 * AVX-512.
 */
#define GRAFLOW_SIMD_AVX512 3

/**
 * NEON.
 */
#define GRAFLOW_SIMD_NEON 4

/**
 * DeepDeform's .oflow and .sflow.
 */
#define GRAFLOW_FLOW_OFLOW 0

/**
 * Middlebury's .flo.
 */
#define GRAFLOW_FLOW_FLO 1

/**
 * Values in the order `[channel][y][x]`.
 */
#define GRAFLOW_LAYOUT_PLANAR 0

/**
 * Values in the order `[y][x][channel]`.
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
 * The outputs.
 */
#define GRAFLOW_PASS_FORWARD 0

/**
 * Gradients. The model takes one more input for each float output, its gradient, and gives the
 * gradient of each float input and each weight, under that tensor's name.
 */
#define GRAFLOW_PASS_BACKWARD 1

/**
 * The outputs, and then a step of gradient descent on every weight.
 */
#define GRAFLOW_PASS_TRAIN 2

/**
 * Nothing: it only has ports.
 */
#define GRAFLOW_ROLE_PLAIN 0

/**
 * It is an input of the model.
 */
#define GRAFLOW_ROLE_INPUT 1

/**
 * It gives a constant.
 */
#define GRAFLOW_ROLE_CONSTANT 2

/**
 * It gives a tensor that training changes.
 */
#define GRAFLOW_ROLE_WEIGHT 3

/**
 * It calls an operator.
 */
#define GRAFLOW_ROLE_OPERATOR 4

/**
 * Its one input is an output of the model.
 */
#define GRAFLOW_ROLE_OUTPUT 5

/**
 * The edges that end at a node: CSC.
 */
#define GRAFLOW_HETERO_IN 0

/**
 * The edges that start at a node: CSR.
 */
#define GRAFLOW_HETERO_OUT 1

/**
 * A source and a destination for each edge.
 */
#define GRAFLOW_DGL_COO 1

/**
 * Edges grouped by source.
 */
#define GRAFLOW_DGL_CSR 2

/**
 * Edges grouped by destination.
 */
#define GRAFLOW_DGL_CSC 4

/**
 * x.
 */
#define GRAFLOW_ACTIVATION_NONE 0

/**
 * max(x, 0).
 */
#define GRAFLOW_ACTIVATION_RELU 1

/**
 * x, times `alpha` if it is negative.
 */
#define GRAFLOW_ACTIVATION_LEAKY_RELU 2

/**
 * x, or `alpha` times exp(x) - 1 if it is negative.
 */
#define GRAFLOW_ACTIVATION_ELU 3

/**
 * x, held between `alpha` and `beta`.
 */
#define GRAFLOW_ACTIVATION_CLIP 4

/**
 * 1 / (1 + exp(-x)).
 */
#define GRAFLOW_ACTIVATION_SIGMOID 5

/**
 * The hyperbolic tangent.
 */
#define GRAFLOW_ACTIVATION_TANH 6

/**
 * x times the normal distribution function of x.
 */
#define GRAFLOW_ACTIVATION_GELU 7

/**
 * GELU in its tanh approximation.
 */
#define GRAFLOW_ACTIVATION_GELU_TANH 8

/**
 * x times its sigmoid.
 */
#define GRAFLOW_ACTIVATION_SILU 9

/**
 * ln(1 + exp(x)).
 */
#define GRAFLOW_ACTIVATION_SOFTPLUS 10

/**
 * `alpha` times x plus `beta`, held between 0 and 1. Torch uses 1/6 and 1/2.
 */
#define GRAFLOW_ACTIVATION_HARD_SIGMOID 11

/**
 * x times x / 6 + 1/2, the latter held between 0 and 1.
 */
#define GRAFLOW_ACTIVATION_HARD_SWISH 12

/**
 * -x.
 */
#define GRAFLOW_FUNCTION_NEG 0

/**
 * The magnitude.
 */
#define GRAFLOW_FUNCTION_ABS 1

/**
 * -1, 0 or 1.
 */
#define GRAFLOW_FUNCTION_SIGN 2

/**
 * The square root.
 */
#define GRAFLOW_FUNCTION_SQRT 3

/**
 * 1 / sqrt(x).
 */
#define GRAFLOW_FUNCTION_RSQRT 4

/**
 * 1 / x.
 */
#define GRAFLOW_FUNCTION_RECIPROCAL 5

/**
 * e to the power x.
 */
#define GRAFLOW_FUNCTION_EXP 6

/**
 * The natural logarithm.
 */
#define GRAFLOW_FUNCTION_LOG 7

/**
 * The error function.
 */
#define GRAFLOW_FUNCTION_ERF 8

/**
 * The next whole number down.
 */
#define GRAFLOW_FUNCTION_FLOOR 9

/**
 * The next whole number up.
 */
#define GRAFLOW_FUNCTION_CEIL 10

/**
 * The nearest whole number, and the even one at a tie.
 */
#define GRAFLOW_FUNCTION_ROUND 11

/**
 * a + b.
 */
#define GRAFLOW_ARITHMETIC_ADD 0

/**
 * a - b.
 */
#define GRAFLOW_ARITHMETIC_SUB 1

/**
 * a times b.
 */
#define GRAFLOW_ARITHMETIC_MUL 2

/**
 * a divided by b.
 */
#define GRAFLOW_ARITHMETIC_DIV 3

/**
 * The greater.
 */
#define GRAFLOW_ARITHMETIC_MAX 4

/**
 * The lesser.
 */
#define GRAFLOW_ARITHMETIC_MIN 5

/**
 * The weights are from `graflow_weights_pack`.
 */
#define GRAFLOW_PRODUCT_PACKED 1

/**
 * The products are added to `out`, and do not replace it. Bytes with `destinations` need this.
 */
#define GRAFLOW_PRODUCT_ACCUMULATE 2

/**
 * The greatest, or NaN if any is. Padding is ignored.
 */
#define GRAFLOW_POOLING_MAX 0

/**
 * The mean. Padding is ignored.
 */
#define GRAFLOW_POOLING_MEAN 1

/**
 * The mean, with padding counted as zeros.
 */
#define GRAFLOW_POOLING_PADDED_MEAN 2

/**
 * It is transposed. The window is that of the convolution which it undoes: it slides over `out`,
 * and `x` has a pixel for each of its positions.
 */
#define GRAFLOW_CONVOLUTION_TRANSPOSED 1

/**
 * `integer` holds an integer, a flag as 0 or 1, or the position of a choice.
 */
#define GRAFLOW_ATTRIBUTE_INT 0

/**
 * `real` holds a float.
 */
#define GRAFLOW_ATTRIBUTE_FLOAT 1

/**
 * `items` is the name of a choice, ending in a zero byte.
 */
#define GRAFLOW_ATTRIBUTE_TEXT 2

/**
 * `items` is `count` int32_t values.
 */
#define GRAFLOW_ATTRIBUTE_INTS 3

/**
 * `items` is `count` floats.
 */
#define GRAFLOW_ATTRIBUTE_FLOATS 4

/**
 * `items` is `count` graflow_axis values.
 */
#define GRAFLOW_ATTRIBUTE_AXES 5

/**
 * The inputs.
 */
#define GRAFLOW_PART_INPUT 0

/**
 * The outputs.
 */
#define GRAFLOW_PART_OUTPUT 1

/**
 * The states.
 */
#define GRAFLOW_PART_STATE 2

/**
 * The dims.
 */
#define GRAFLOW_PART_DIM 3

/**
 * The steps.
 */
#define GRAFLOW_PART_STEP 4

/**
 * The kernels.
 */
#define GRAFLOW_PART_KERNEL 5

/**
 * Set in a `graflow_axis` that is a dim.
 */
#define GRAFLOW_AXIS_DIM 2147483648

/**
 * out += x.
 */
#define GRAFLOW_SPARSE_ADD 0

/**
 * out -= x.
 */
#define GRAFLOW_SPARSE_SUBTRACT 1

/**
 * out *= x.
 */
#define GRAFLOW_SPARSE_MULTIPLY 2

/**
 * A convolution. Its voxels are the input's, rounded down to the new tensor stride.
 */
#define GRAFLOW_SPARSE_CONVOLUTION 0

/**
 * A convolution with expand_coordinates.
 */
#define GRAFLOW_SPARSE_EXPANDING 1

/**
 * A transposed convolution, onto the finer map with no id if there is one.
 */
#define GRAFLOW_SPARSE_TRANSPOSED 2

/**
 * A transposed convolution that always makes new voxels.
 */
#define GRAFLOW_SPARSE_GENERATIVE 3

/**
 * Pooling.
 */
#define GRAFLOW_SPARSE_POOLING 4

/**
 * The transpose of pooling.
 */
#define GRAFLOW_SPARSE_POOLING_TRANSPOSED 5

/**
 * SubMConv: the output has the input's voxels. Stride and padding play no part.
 */
#define GRAFLOW_SPCONV_SUBMANIFOLD 0

/**
 * SparseConv and SparseMaxPool. For SparseInverseConv, pass its pairs to
 * `graflow_sparse_transpose`.
 */
#define GRAFLOW_SPCONV_CONVOLUTION 1

/**
 * SparseConvTranspose.
 */
#define GRAFLOW_SPCONV_TRANSPOSED 2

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

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets graflow_tree_write_file lose the embeddings.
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
 * The sum.
 */
#define GRAFLOW_REDUCE_SUM 0

/**
 * The sum divided by the number of rows.
 */
#define GRAFLOW_REDUCE_MEAN 1

/**
 * The greatest value.
 */
#define GRAFLOW_REDUCE_MAX 2

/**
 * The least value.
 */
#define GRAFLOW_REDUCE_MIN 3

/**
 * The product, which only `graflow_floats_reduce` takes.
 */
#define GRAFLOW_REDUCE_PRODUCT 4

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees `loaded`, which may be NULL.
 */
void graflow_loaded_free(struct graflow_loaded *loaded);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads a file, and says how many arrays it gave.
 */
graflow_status graflow_arrays_read_file(const char *path,
                                        graflow_reading how,
                                        struct graflow_loaded **loaded,
                                        size_t *count,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Views one of the arrays that a call has counted, aligned for its type. `name` may be NULL.
 */
graflow_status graflow_arrays_get(const struct graflow_loaded *loaded,
                                  size_t index,
                                  const char **name,
                                  struct graflow_tensor *tensor,
                                  struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes `count` arrays as an uncompressed .npz.
 */
graflow_status graflow_arrays_write_file(const struct graflow_array *arrays,
                                         size_t count,
                                         const char *path,
                                         struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a tensor as .npy or .npz or, if it is a mask or a picture of uint8_t or uint16_t with
 * shape (H, W) or (H, W, C), as .png.
 */
graflow_status graflow_tensor_write_file(const struct graflow_tensor *tensor,
                                         const char *path,
                                         struct graflow_error *error);
#endif

/**
 * Lists the levels that this processor can run, narrowest first. There are at most 3.
 */
graflow_status graflow_simd_levels(graflow_simd *levels,
                                   size_t capacity,
                                   size_t *count,
                                   struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Makes a pool of `workers` workers, the calling thread included, or of one for each core if
 * that is 0. Any threads may share it. Unlike a pool of your own, it allocates as it works.
 * Of its fields, only `simd` may be changed.
 */
struct graflow_pool *graflow_pool_new(size_t workers);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees a pool from `graflow_pool_new`. It does nothing with NULL or any other pool.
 */
void graflow_pool_free(struct graflow_pool *pool);
#endif

/**
 * The memory that `graflow_deform_graph_build` needs, its result included.
 */
size_t graflow_deform_graph_bytes(size_t max_pixels, size_t max_nodes);

/**
 * Builds the graph of a surface, as NeuralTracking does. `max_nodes` counts nodes before those
 * with too few edges are dropped; if it is too low, the error's `needed` says what to allow.
 */
graflow_status graflow_deform_graph_build(const struct graflow_surface *surface,
                                          const struct graflow_deform_options *options,
                                          size_t max_pixels,
                                          size_t max_nodes,
                                          const struct graflow_pool *pool,
                                          void *memory,
                                          size_t memory_bytes,
                                          struct graflow_deform_graph *graph,
                                          struct graflow_error *error);

/**
 * Lists a graph's edges as pairs of from and to, as `graflow_deform_solve` takes them. `pairs`
 * holds `2 * capacity` ids; `GRAFLOW_DEFORM_NEIGHBOURS` edges for each node are always enough.
 */
graflow_status graflow_deform_graph_edges(const struct graflow_deform_graph *graph,
                                          uint32_t *pairs,
                                          size_t capacity,
                                          size_t *count,
                                          struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes the files of the command `graflow track` into `folder`, or none of them. `tracking` is
 * the unchanged result of `graflow_track` for `pair`.
 */
graflow_status graflow_tracking_write_files(const struct graflow_tracking *tracking,
                                            const struct graflow_frame_pair *pair,
                                            const char *folder,
                                            struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads one of NeuralTracking's files, such as graph_nodes.bin, which the name in `path` selects.
 */
graflow_status graflow_deform_read_file(const char *path,
                                        struct graflow_loaded **loaded,
                                        struct graflow_tensor *tensor,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes one of NeuralTracking's files, which the name in `path` selects.
 */
graflow_status graflow_deform_write_file(const struct graflow_tensor *tensor,
                                         const char *path,
                                         struct graflow_error *error);
#endif

/**
 * Weighs each point's anchors by the softmax of `-distance^2 / (2 sigma^2)`. UNFaceFlow uses a
 * `sigma` of 0.075. `nodes` holds x, y and z of each node. The skin's own weights are not read, so
 * they may be `weights`, which gets `count * per_point` values.
 */
graflow_status graflow_skin_softmax(const struct graflow_skin *skin,
                                    const float *nodes,
                                    size_t node_count,
                                    float sigma,
                                    const struct graflow_pool *pool,
                                    float *weights,
                                    struct graflow_error *error);

/**
 * The scratch that `graflow_skin_warp` needs.
 */
size_t graflow_skin_warp_bytes(size_t max_nodes);

/**
 * Moves each point by the weighted motions of its anchors. `moved` gets x, y and z of each point,
 * or negative infinity if it has no anchors; after an error it is void.
 */
graflow_status graflow_skin_warp(const struct graflow_skin *skin,
                                 const float *nodes,
                                 const struct graflow_motion *motions,
                                 size_t node_count,
                                 const struct graflow_pool *pool,
                                 void *scratch,
                                 size_t scratch_bytes,
                                 float *moved,
                                 struct graflow_error *error);

/**
 * NeuralTracking's energy, with its rotation Jacobian corrected. UNFaceFlow's has `damping` 0.
 */
struct graflow_solve_options graflow_solve_options_neural_tracking(void);

/**
 * The scratch that `graflow_deform_solve` needs.
 */
size_t graflow_deform_solve_bytes(struct graflow_solve_capacity capacity);

/**
 * Finds each node's motion, starting from rest. `matched` gets 1 for each node whose cluster has
 * a match and 0 for the others, whose motion is unknown. After an error both are void.
 */
graflow_status graflow_deform_solve(const struct graflow_deform_problem *problem,
                                    const struct graflow_solve_options *options,
                                    struct graflow_solve_capacity capacity,
                                    const struct graflow_pool *pool,
                                    void *scratch,
                                    size_t scratch_bytes,
                                    struct graflow_motion *motions,
                                    uint8_t *matched,
                                    struct graflow_fit *fit,
                                    struct graflow_error *error);

/**
 * The default settings.
 */
struct graflow_track_options graflow_track_options_default(void);

/**
 * The memory that `graflow_track` needs, its result included.
 */
size_t graflow_track_bytes(size_t max_pixels, size_t max_nodes);

/**
 * Builds the source's graph, fits it to the target and gives each pixel's motion.
 *
 * A frame with no nodes or no matches is no error: no pixel is then tracked. If `max_nodes` is
 * too low, the error's `needed` says what to allow. Any earlier result in `memory` becomes void.
 */
graflow_status graflow_track(const struct graflow_frame_pair *pair,
                             const struct graflow_track_options *options,
                             size_t max_pixels,
                             size_t max_nodes,
                             const struct graflow_pool *pool,
                             void *memory,
                             size_t memory_bytes,
                             struct graflow_tracking *tracking,
                             struct graflow_error *error);

/**
 * The scratch that `graflow_matches_find` needs.
 */
size_t graflow_matches_find_bytes(size_t max_pixels, size_t max_nodes);

/**
 * Follows the flow from each pixel of `skin`, which has a row for every pixel, and writes the
 * matches in pixel order.
 *
 * A pixel has none if it lacks a first anchor or flow, or lands outside the target, on unknown
 * depth, across a step of `max_step` metres, or behind another. Of the pixels that share a first
 * anchor, `per_node` are kept, so a `capacity` of `node_count * per_node` is always enough.
 */
graflow_status graflow_matches_find(const struct graflow_frame_pair *pair,
                                    const struct graflow_skin *skin,
                                    size_t node_count,
                                    float max_step,
                                    uint32_t per_node,
                                    const struct graflow_pool *pool,
                                    void *scratch,
                                    size_t scratch_bytes,
                                    struct graflow_match *matches,
                                    size_t capacity,
                                    size_t *count,
                                    struct graflow_error *error);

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
                                  graflow_flow_format format,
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
 * The memory that loading a frame needs, or SIZE_MAX if that overflows or `options` is not valid.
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
 * Reads .oflow, .sflow, .flo, KITTI .png, .pfm, .npy or .npz, by extension, as planar flow.
 */
graflow_status graflow_flow_read_file(const char *path,
                                      struct graflow_loaded **loaded,
                                      struct graflow_image *flow,
                                      struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes flow in any format of `graflow_flow_read_file`. Flow that the format cannot hold is
 * refused.
 */
graflow_status graflow_flow_write_file(const struct graflow_image *flow,
                                       const char *path,
                                       struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads and validates a frame. The adjacency is a pickle, which is never executed, or a .npy or
 * .npz; the mask is a .png, .npy or .npz. `max_pixels` is ignored.
 */
graflow_status graflow_frame_read_files(const struct graflow_frame_options *options,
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
 * Reads a 3x3 or 4x4 camera matrix from a text file.
 */
graflow_status graflow_intrinsics_read_file(const char *path,
                                            struct graflow_intrinsics *intrinsics,
                                            struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a 4x4 camera matrix to a text file.
 */
graflow_status graflow_intrinsics_write_file(const struct graflow_intrinsics *intrinsics,
                                             const char *path,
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
                                  graflow_layout layout,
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
                                 graflow_border border,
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
                                    const struct graflow_pool *pool,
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
graflow_status graflow_adjacency_rows_open(void *memory,
                                           size_t memory_bytes,
                                           const struct graflow_frame_options *options,
                                           const struct graflow_reader *mask,
                                           const struct graflow_reader *adjacency,
                                           struct graflow_adjacency_rows **rows,
                                           size_t *width,
                                           size_t *height,
                                           struct graflow_error *error);

/**
 * Reads the next image row into `mask[width]`, `anchors[num_adja][width]` and
 * `neighbours[num_neigb][width]`.
 *
 * Anchors are int16_t, or int32_t with `GRAFLOW_FRAME_INT32`. After an error the outputs are void,
 * and the same row can be tried again.
 */
graflow_status graflow_adjacency_rows_next(struct graflow_adjacency_rows *rows,
                                           uint8_t *mask,
                                           void *anchors,
                                           int32_t *neighbours,
                                           struct graflow_error *error);

/**
 * The memory that `graflow_graph_init` needs.
 */
size_t graflow_graph_bytes(struct graflow_graph_capacity capacity);

/**
 * Makes an empty graph in `memory`.
 */
graflow_status graflow_graph_init(void *memory,
                                  size_t memory_bytes,
                                  struct graflow_graph_capacity capacity,
                                  struct graflow_graph **graph,
                                  struct graflow_error *error);

/**
 * Says how much of each capacity is taken.
 */
graflow_status graflow_graph_used(const struct graflow_graph *graph,
                                  struct graflow_graph_capacity *used,
                                  struct graflow_error *error);

/**
 * The scratch for the `values` and `constant_bytes` of a `graflow_compile_options`.
 */
size_t graflow_compile_bytes(size_t values, size_t constant_bytes);

/**
 * Infers the type of each of `count` outputs. A dim that a node makes is numbered after the
 * graph's.
 */
graflow_status graflow_graph_infer(struct graflow_graph *graph,
                                   const struct graflow_compile_options *options,
                                   void *scratch,
                                   size_t scratch_bytes,
                                   const struct graflow_port *outputs,
                                   size_t count,
                                   struct graflow_type *types,
                                   struct graflow_error *error);

/**
 * Compiles a graph to an image, for `graflow_model_open`, and gives its size. If `image` is too
 * small, the error says how much is needed. The scratch is free again on return.
 */
graflow_status graflow_graph_compile(struct graflow_graph *graph,
                                     const struct graflow_compile_options *options,
                                     void *scratch,
                                     size_t scratch_bytes,
                                     void *image,
                                     size_t image_bytes,
                                     size_t *written,
                                     struct graflow_error *error);

/**
 * Adds an edge, last among those of `from`, in the place of any that `to` has. One that would
 * close a cycle is refused. `to.port` may be `GRAFLOW_FIRST_FREE`.
 */
graflow_status graflow_graph_connect(struct graflow_graph *graph,
                                     struct graflow_port from,
                                     struct graflow_port to,
                                     struct graflow_error *error);

/**
 * Connects to an input node of a view. If `to.node` is 0, the view must have exactly one.
 */
graflow_status graflow_graph_connect_view(struct graflow_graph *graph,
                                          struct graflow_port from,
                                          graflow_view view,
                                          struct graflow_port to,
                                          struct graflow_error *error);

/**
 * Connects one argument to each of up to 32 data inputs of `node`, which must all be free. An
 * argument whose node is 0 leaves its port so.
 */
graflow_status graflow_graph_call(struct graflow_graph *graph,
                                  graflow_node node,
                                  const struct graflow_port *arguments,
                                  size_t argument_count,
                                  struct graflow_error *error);

/**
 * Cuts the edge of an input, and gives the output that fed it, or node 0.
 */
graflow_status graflow_graph_disconnect(struct graflow_graph *graph,
                                        struct graflow_port input,
                                        struct graflow_port *source,
                                        struct graflow_error *error);

/**
 * Cuts the oldest edge from `from` to `child`, and gives the input that it fed, or node 0.
 */
graflow_status graflow_graph_disconnect_child(struct graflow_graph *graph,
                                              struct graflow_port from,
                                              graflow_node child,
                                              struct graflow_port *input,
                                              struct graflow_error *error);

/**
 * Cuts a node's data inputs and outputs, and takes it out of every view. With `parameters` its
 * parameter inputs are cut too; without, their parents leave the views with it.
 */
graflow_status graflow_graph_reset(struct graflow_graph *graph,
                                   graflow_node node,
                                   bool parameters,
                                   struct graflow_error *error);

/**
 * Adds a node that has ports but no operator. Names may repeat or be empty.
 */
graflow_status graflow_graph_add_node(struct graflow_graph *graph,
                                      const char *name,
                                      size_t data_inputs,
                                      size_t parameter_inputs,
                                      size_t outputs,
                                      graflow_node *node,
                                      struct graflow_error *error);

/**
 * Adds an input of the model.
 */
graflow_status graflow_graph_add_input(struct graflow_graph *graph,
                                       const char *name,
                                       const struct graflow_type *tensor,
                                       graflow_node *node,
                                       struct graflow_error *error);

/**
 * Adds a node that gives a copy of `tensor`. If it is `trainable`, it is a weight and has a
 * gradient.
 */
graflow_status graflow_graph_add_constant(struct graflow_graph *graph,
                                          const char *name,
                                          const struct graflow_tensor *tensor,
                                          bool trainable,
                                          graflow_node *node,
                                          struct graflow_error *error);

/**
 * Adds a node with the ports of `op`, and connects up to 32 `arguments` to the first of them. An
 * argument whose node is 0 leaves its port free.
 */
graflow_status graflow_graph_add_operator(struct graflow_graph *graph,
                                          const char *name,
                                          const struct graflow_operator *op,
                                          const struct graflow_port *arguments,
                                          size_t argument_count,
                                          const struct graflow_attribute *attributes,
                                          size_t attribute_count,
                                          graflow_node *node,
                                          struct graflow_error *error);

/**
 * Makes `from` an output of the model, by adding a node that it feeds.
 */
graflow_status graflow_graph_add_output(struct graflow_graph *graph,
                                        const char *name,
                                        struct graflow_port from,
                                        graflow_node *node,
                                        struct graflow_error *error);

/**
 * Declares a length that each run takes from the shapes of its inputs.
 */
graflow_status graflow_graph_add_dim(struct graflow_graph *graph,
                                     const char *name,
                                     size_t capacity,
                                     graflow_axis *axis,
                                     struct graflow_error *error);

/**
 * Feeds `input` from a new constant, which joins all the views of that input's node.
 */
graflow_status graflow_graph_set_constant(struct graflow_graph *graph,
                                          struct graflow_port input,
                                          const struct graflow_tensor *tensor,
                                          graflow_node *node,
                                          struct graflow_error *error);

/**
 * Gives an operator's node these attributes, and the defaults for all others.
 */
graflow_status graflow_graph_set_attributes(struct graflow_graph *graph,
                                            graflow_node node,
                                            const struct graflow_attribute *attributes,
                                            size_t attribute_count,
                                            struct graflow_error *error);

/**
 * Changes a node's name.
 */
graflow_status graflow_graph_rename(struct graflow_graph *graph,
                                    graflow_node node,
                                    const char *name,
                                    struct graflow_error *error);

/**
 * Cuts all of a node's edges, takes it out of every view and frees its room.
 */
graflow_status graflow_graph_remove_node(struct graflow_graph *graph,
                                         graflow_node node,
                                         struct graflow_error *error);

/**
 * Removes `old_nodes` and wires `new_nodes` in their place, in every view too. Ports pair up by
 * position, and no new nodes means a bypass: see docs/graph.md.
 */
graflow_status graflow_graph_replace(struct graflow_graph *graph,
                                     const graflow_node *old_nodes,
                                     size_t old_count,
                                     const graflow_node *new_nodes,
                                     size_t new_count,
                                     struct graflow_error *error);

/**
 * Describes a node.
 */
graflow_status graflow_graph_describe(const struct graflow_graph *graph,
                                      graflow_node node,
                                      struct graflow_node_info *info,
                                      struct graflow_error *error);

/**
 * One setting of an operator's node, as `graflow_graph_set_attributes` would take it. A choice is
 * its position. A list is valid until the graph next changes.
 */
graflow_status graflow_graph_attribute(const struct graflow_graph *graph,
                                       graflow_node node,
                                       const char *name,
                                       struct graflow_attribute *attribute,
                                       struct graflow_error *error);

/**
 * The name and the capacity of the dim that is `GRAFLOW_AXIS_DIM + index`. The name is valid until
 * the graph next changes.
 */
graflow_status graflow_graph_dim(const struct graflow_graph *graph,
                                 size_t index,
                                 struct graflow_name *name,
                                 size_t *most,
                                 struct graflow_error *error);

/**
 * Finds the first node with this name.
 */
graflow_status graflow_graph_find(const struct graflow_graph *graph,
                                  const char *name,
                                  graflow_node *node,
                                  struct graflow_error *error);

/**
 * Lists the output that feeds each input of a node, with node 0 where none does.
 */
graflow_status graflow_graph_sources(const struct graflow_graph *graph,
                                     graflow_node node,
                                     struct graflow_port *list,
                                     size_t capacity,
                                     size_t *count,
                                     struct graflow_error *error);

/**
 * Lists the inputs that an output feeds, in the order in which they were connected.
 */
graflow_status graflow_graph_consumers(const struct graflow_graph *graph,
                                       struct graflow_port output,
                                       struct graflow_port *list,
                                       size_t capacity,
                                       size_t *count,
                                       struct graflow_error *error);

/**
 * Lists the nodes that feed a node, each once, in port order.
 */
graflow_status graflow_graph_parents(const struct graflow_graph *graph,
                                     graflow_node node,
                                     graflow_node *list,
                                     size_t capacity,
                                     size_t *count,
                                     struct graflow_error *error);

/**
 * Lists the nodes that a node feeds, each once.
 */
graflow_status graflow_graph_children(const struct graflow_graph *graph,
                                      graflow_node node,
                                      graflow_node *list,
                                      size_t capacity,
                                      size_t *count,
                                      struct graflow_error *error);

/**
 * Lists the views that a node is in.
 */
graflow_status graflow_graph_views_of(const struct graflow_graph *graph,
                                      graflow_node node,
                                      graflow_view *list,
                                      size_t capacity,
                                      size_t *count,
                                      struct graflow_error *error);

/**
 * Adds an empty view.
 */
graflow_status graflow_graph_add_view(struct graflow_graph *graph,
                                      graflow_view *view,
                                      struct graflow_error *error);

/**
 * Frees a view. Its nodes stay in the graph.
 */
graflow_status graflow_graph_remove_view(struct graflow_graph *graph,
                                         graflow_view view,
                                         struct graflow_error *error);

/**
 * Puts a node last in a view. With `parameters`, the parents on its parameter inputs follow it.
 */
graflow_status graflow_graph_view_add(struct graflow_graph *graph,
                                      graflow_view view,
                                      graflow_node node,
                                      bool parameters,
                                      struct graflow_error *error);

/**
 * Takes a node out of a view and keeps its edges. With `parameters`, the parents on its parameter
 * inputs leave too, unless they feed another member.
 */
graflow_status graflow_graph_view_remove(struct graflow_graph *graph,
                                         graflow_view view,
                                         graflow_node node,
                                         bool parameters,
                                         struct graflow_error *error);

/**
 * Lists the members of a view in the order in which they joined, or for view 0 all nodes.
 */
graflow_status graflow_graph_nodes(const struct graflow_graph *graph,
                                   graflow_view view,
                                   graflow_node *list,
                                   size_t capacity,
                                   size_t *count,
                                   struct graflow_error *error);

/**
 * Lists the inputs of members that no member feeds. Their nodes are the view's input nodes.
 */
graflow_status graflow_graph_view_inputs(const struct graflow_graph *graph,
                                         graflow_view view,
                                         struct graflow_port *list,
                                         size_t capacity,
                                         size_t *count,
                                         struct graflow_error *error);

/**
 * Lists the outputs of members that feed nothing, or something outside the view.
 */
graflow_status graflow_graph_view_outputs(const struct graflow_graph *graph,
                                          graflow_view view,
                                          struct graflow_port *list,
                                          size_t capacity,
                                          size_t *count,
                                          struct graflow_error *error);

/**
 * Lists the nodes of a view, or for view 0 all nodes, each after its parents.
 */
graflow_status graflow_graph_schedule(struct graflow_graph *graph,
                                      graflow_view view,
                                      graflow_node *list,
                                      size_t capacity,
                                      size_t *count,
                                      struct graflow_error *error);

/**
 * Checks and borrows the first six arrays of `columns`. `memory` has GRAFLOW_HETERO_BYTES bytes.
 */
graflow_status graflow_hetero_init(void *memory,
                                   size_t memory_bytes,
                                   const struct graflow_hetero_columns *columns,
                                   struct graflow_hetero **result,
                                   struct graflow_error *error);

/**
 * Points `columns` at the arrays of a graph.
 */
graflow_status graflow_hetero_view(const struct graflow_hetero *graph,
                                   struct graflow_hetero_columns *columns,
                                   struct graflow_error *error);

/**
 * Copies a name for each node type and each relation, and `count` features, into memory that the
 * graph then borrows. With too little memory, or none, the error says how much is needed.
 */
graflow_status graflow_hetero_set_attributes(struct graflow_hetero *graph,
                                             const char *const *type_names,
                                             const char *const *relation_names,
                                             const struct graflow_hetero_feature *features,
                                             size_t count,
                                             void *memory,
                                             size_t memory_bytes,
                                             struct graflow_error *error);

/**
 * Gives a graph the names and the rows of the features of the `count` graphs that it was made
 * from: one, or those of a batch. They are copied into memory that it then borrows. With too
 * little memory, or none, the error says how much is needed.
 */
graflow_status graflow_hetero_carry(struct graflow_hetero *graph,
                                    const struct graflow_hetero *const *parents,
                                    size_t count,
                                    void *memory,
                                    size_t memory_bytes,
                                    struct graflow_error *error);

/**
 * The name of a node type or, if `of_edges`, of a relation.
 */
graflow_status graflow_hetero_name(const struct graflow_hetero *graph,
                                   bool of_edges,
                                   size_t index,
                                   struct graflow_name *name,
                                   struct graflow_error *error);

/**
 * Finds the node type or, if `of_edges`, the one relation with this name.
 */
graflow_status graflow_hetero_find_name(const struct graflow_hetero *graph,
                                        bool of_edges,
                                        const char *name,
                                        size_t *index,
                                        struct graflow_error *error);

/**
 * Feature `index` of all that a graph has, those of its nodes first. Past the last one the status
 * is GRAFLOW_ERROR_OUT_OF_RANGE.
 */
graflow_status graflow_hetero_feature_at(const struct graflow_hetero *graph,
                                         size_t index,
                                         struct graflow_hetero_feature *feature,
                                         struct graflow_error *error);

/**
 * The feature `name` of a node type or, if `of_edges`, of a relation. It may be at any address.
 */
graflow_status graflow_hetero_find_feature(const struct graflow_hetero *graph,
                                           bool of_edges,
                                           size_t index,
                                           const char *name,
                                           struct graflow_tensor *tensor,
                                           struct graflow_error *error);

/**
 * The memory for the result of an operation, with its handle.
 */
size_t graflow_hetero_output_bytes(struct graflow_hetero_size room);

/**
 * The edges among distinct `nodes`, by the position of their source and then by id. A node's new
 * id is its position, unless `preserve_nodes`. The graph needs its index of out-edges.
 */
graflow_status graflow_hetero_node_subgraph(const struct graflow_hetero *graph,
                                            const struct graflow_hetero_lists *nodes,
                                            bool preserve_nodes,
                                            const struct graflow_pool *pool,
                                            const struct graflow_hetero_output *output,
                                            struct graflow_hetero **result,
                                            struct graflow_error *error);

/**
 * The given `edges`, in their order. Unless `preserve_nodes`, their ends are numbered as they
 * appear: relation after relation, and in each the sources first.
 */
graflow_status graflow_hetero_edge_subgraph(const struct graflow_hetero *graph,
                                            const struct graflow_hetero_lists *edges,
                                            bool preserve_nodes,
                                            const struct graflow_pool *pool,
                                            const struct graflow_hetero_output *output,
                                            struct graflow_hetero **result,
                                            struct graflow_error *error);

/**
 * The nodes that reach `seeds` within `hops` steps, ascending, and the edges among them. The graph
 * needs both indices.
 */
graflow_status graflow_hetero_khop_subgraph(const struct graflow_hetero *graph,
                                            const struct graflow_hetero_lists *seeds,
                                            size_t hops,
                                            const struct graflow_pool *pool,
                                            const struct graflow_hetero_output *output,
                                            struct graflow_hetero **result,
                                            struct graflow_error *error);

/**
 * `fanout` in-edges of each seed in each relation or, for -1, all by ascending id, which is DGL's
 * in_subgraph. Nodes are unchanged. The graph needs its index of in-edges.
 */
graflow_status graflow_hetero_sample_neighbours(const struct graflow_hetero *graph,
                                                const struct graflow_hetero_lists *seeds,
                                                int64_t fanout,
                                                bool replace,
                                                uint64_t random_seed,
                                                const struct graflow_hetero_output *output,
                                                struct graflow_hetero **result,
                                                struct graflow_error *error);

/**
 * A frontier as a block, which has every node type twice: as sources, then as destinations. The
 * destinations are `seeds`, or for NULL the ends of the edges. Room for nodes counts both sides.
 */
graflow_status graflow_hetero_to_block(const struct graflow_hetero *graph,
                                       const struct graflow_hetero_lists *seeds,
                                       const struct graflow_hetero_output *output,
                                       struct graflow_hetero **result,
                                       struct graflow_error *error);

/**
 * Merges `count` relations into one, in the order given. The result has one node type if their
 * source and destination types are the same, and else two. It borrows `relations`.
 */
graflow_status graflow_hetero_flatten(const struct graflow_hetero *graph,
                                      const uint32_t *relations,
                                      size_t count,
                                      const struct graflow_hetero_output *output,
                                      struct graflow_hetero **result,
                                      struct graflow_error *error);

/**
 * All nodes as one type and all relations as one.
 */
graflow_status graflow_hetero_to_homogeneous(const struct graflow_hetero *graph,
                                             const struct graflow_hetero_output *output,
                                             struct graflow_hetero **result,
                                             struct graflow_error *error);

/**
 * Appends an edge from every node to itself to one relation.
 */
graflow_status graflow_hetero_add_self_loops(const struct graflow_hetero *graph,
                                             size_t relation,
                                             const struct graflow_hetero_output *output,
                                             struct graflow_hetero **result,
                                             struct graflow_error *error);

/**
 * The version of a file of dgl.save_graphs, or 0 for a bare stream, and its number of graphs. Here
 * and below, the file may be at any address.
 */
graflow_status graflow_dgl_inspect(const void *file,
                                   size_t file_bytes,
                                   uint32_t *version,
                                   size_t *graphs,
                                   struct graflow_error *error);

/**
 * Label `index` of a file, in place. Past the last one the status is GRAFLOW_ERROR_OUT_OF_RANGE.
 */
graflow_status graflow_dgl_label(const void *file,
                                 size_t file_bytes,
                                 size_t index,
                                 struct graflow_hetero_feature *label,
                                 struct graflow_error *error);

/**
 * The feature `name` of a node type or, if `of_edges`, of a relation, in place and with no memory.
 */
graflow_status graflow_dgl_feature(const void *file,
                                   size_t file_bytes,
                                   size_t graph,
                                   bool of_edges,
                                   size_t index,
                                   const char *name,
                                   struct graflow_tensor *tensor,
                                   struct graflow_error *error);

/**
 * The three `arrays` of a relation in one GRAFLOW_DGL_* format, in place and unchecked: sources or
 * indptr, destinations or indices, and edge ids, which are empty if they are the positions.
 */
graflow_status graflow_dgl_matrix(const void *file,
                                  size_t file_bytes,
                                  size_t graph,
                                  size_t relation,
                                  graflow_dgl_format format,
                                  struct graflow_tensor *arrays,
                                  struct graflow_error *error);

/**
 * The memory that graflow_dgl_load needs for one graph.
 */
graflow_status graflow_dgl_load_bytes(const void *file,
                                      size_t file_bytes,
                                      size_t graph,
                                      size_t *memory_bytes,
                                      struct graflow_error *error);

/**
 * Checks one graph and copies its edges into `memory`, without touching the other graphs. Its
 * names and features stay in the file, which it borrows.
 */
graflow_status graflow_dgl_load(const void *file,
                                size_t file_bytes,
                                size_t graph,
                                void *memory,
                                size_t memory_bytes,
                                struct graflow_hetero **result,
                                struct graflow_error *error);

/**
 * Writes a file that dgl.load_graphs reads. `formats` is a sum of GRAFLOW_DGL_* bits; CSR and CSC
 * need each graph's index. With too little memory, or none, the error says how much is needed.
 */
graflow_status graflow_dgl_write(const struct graflow_hetero *const *graphs,
                                 size_t count,
                                 const struct graflow_hetero_feature *labels,
                                 size_t label_count,
                                 graflow_dgl_format formats,
                                 void *memory,
                                 size_t memory_bytes,
                                 size_t *written,
                                 struct graflow_error *error);

/**
 * As graflow_dgl_write, for the bare stream, which has no names or features. The graph needs its
 * index of out-edges.
 */
graflow_status graflow_dgl_write_stream(const struct graflow_hetero *graph,
                                        void *memory,
                                        size_t memory_bytes,
                                        size_t *written,
                                        struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads graph `index` of a DGL file, or an edge list as .npz, .csv or .tsv, and builds both its
 * indices. Free it with `graflow_hetero_free`.
 */
graflow_status graflow_hetero_read_file(const char *path,
                                        size_t index,
                                        struct graflow_hetero **graph,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees a graph from `graflow_hetero_read_file`. It does nothing with NULL or any other graph.
 */
void graflow_hetero_free(struct graflow_hetero *graph);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a graph as .bin, .dgl, .hgs, .npz, .csv or .tsv, by the extension of `path`. If that
 * would lose names, features or nodes, it says what and writes nothing, unless `lossy`.
 */
graflow_status graflow_hetero_write_file(const struct graflow_hetero *graph,
                                         const char *path,
                                         bool lossy,
                                         struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Draws a graph as Graphviz DOT. With `metagraph`, or past 2,000 nodes and edges in all, it shows
 * only the types and relations.
 */
graflow_status graflow_hetero_draw(const struct graflow_hetero *graph,
                                   const char *path,
                                   bool metagraph,
                                   struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Copies those of the model inputs `names` that the graph can give, such as "edge_index" or a
 * feature, for `graflow_arrays_get`, and says how many that is. docs/hetero.md lists the names.
 */
graflow_status graflow_hetero_model_inputs(const struct graflow_hetero *graph,
                                           const char *const *names,
                                           size_t name_count,
                                           struct graflow_loaded **loaded,
                                           size_t *count,
                                           struct graflow_error *error);
#endif

/**
 * The memory for an index. `rows` is the nodes at the indexed end, summed over the relations.
 */
size_t graflow_hetero_index_bytes(size_t relations, size_t rows, size_t edges);

/**
 * Gives a graph its index in one direction, in memory of graflow_hetero_index_bytes that it then
 * borrows. With no memory, the error says how much is needed.
 */
graflow_status graflow_hetero_build_index(struct graflow_hetero *graph,
                                          graflow_direction direction,
                                          const struct graflow_pool *pool,
                                          void *memory,
                                          size_t memory_bytes,
                                          struct graflow_error *error);

/**
 * Views one relation's CSC or CSR. The graph needs that index.
 */
graflow_status graflow_hetero_view_adjacency(const struct graflow_hetero *graph,
                                             size_t relation,
                                             graflow_direction direction,
                                             struct graflow_hetero_adjacency *adjacency,
                                             struct graflow_error *error);

/**
 * Points `index` at the arrays of an index that the graph has.
 */
graflow_status graflow_hetero_view_index(const struct graflow_hetero *graph,
                                         graflow_direction direction,
                                         struct graflow_hetero_index *index,
                                         struct graflow_error *error);

/**
 * Gives a graph an index that was built for it before, and borrows its arrays. It reads every edge
 * to check that, and needs no memory.
 */
graflow_status graflow_hetero_adopt_index(struct graflow_hetero *graph,
                                          graflow_direction direction,
                                          const struct graflow_hetero_index *index,
                                          struct graflow_error *error);

/**
 * The scratch for graflow_hetero_read_out over `rows` rows.
 */
size_t graflow_hetero_read_out_bytes(size_t rows);

/**
 * Reduces the rows of `x` over the in-edges of each destination, which gets 0 if it has none. `x`
 * has `width` floats for each source, and `y` for each destination. Unless `heads` is 0, `weights`
 * has that many for each edge, each for an equal run of columns. Needs the index of in-edges.
 */
graflow_status graflow_hetero_aggregate(const struct graflow_hetero *graph,
                                        size_t relation,
                                        graflow_reduction reduce,
                                        const float *x,
                                        size_t width,
                                        const float *weights,
                                        size_t heads,
                                        const struct graflow_pool *pool,
                                        float *y,
                                        struct graflow_error *error);

/**
 * Normalises `scores`, `heads` for each edge, over the in-edges of each destination. Needs the
 * index of in-edges.
 */
graflow_status graflow_hetero_edge_softmax(const struct graflow_hetero *graph,
                                           size_t relation,
                                           float *scores,
                                           size_t heads,
                                           const struct graflow_pool *pool,
                                           struct graflow_error *error);

/**
 * Reduces the rows of `x` to one row of `y` for each of `graphs` graphs. `starts` holds graphs + 1
 * running totals of rows, from 0.
 */
graflow_status graflow_hetero_read_out(const uint32_t *starts,
                                       size_t graphs,
                                       graflow_reduction reduce,
                                       const float *x,
                                       size_t width,
                                       const struct graflow_pool *pool,
                                       void *scratch,
                                       size_t scratch_bytes,
                                       float *y,
                                       struct graflow_error *error);

/**
 * The scratch for graflow_hetero_is_multigraph.
 */
size_t graflow_hetero_is_multigraph_bytes(size_t nodes);

/**
 * Writes 1 for each of `count` ids that a node type has, and else 0.
 */
graflow_status graflow_hetero_has_nodes(const struct graflow_hetero *graph,
                                        size_t node_type,
                                        const int64_t *ids,
                                        size_t count,
                                        uint8_t *found,
                                        struct graflow_error *error);

/**
 * Writes the in-degrees of all `count` destinations of a relation, or the out-degrees of its
 * sources.
 */
graflow_status graflow_hetero_degrees(const struct graflow_hetero *graph,
                                      size_t relation,
                                      graflow_direction direction,
                                      uint32_t *degrees,
                                      size_t count,
                                      struct graflow_error *error);

/**
 * Writes the ends of `count` edges.
 */
graflow_status graflow_hetero_find_edges(const struct graflow_hetero *graph,
                                         size_t relation,
                                         const uint32_t *ids,
                                         size_t count,
                                         struct graflow_hetero_edge *edges,
                                         struct graflow_error *error);

/**
 * Lists the in-edges or out-edges of some nodes: node by node, and by ascending id for each. The
 * graph needs that index.
 */
graflow_status graflow_hetero_edges_of(const struct graflow_hetero *graph,
                                       size_t relation,
                                       graflow_direction direction,
                                       const uint32_t *nodes,
                                       size_t node_count,
                                       struct graflow_hetero_edge *edges,
                                       size_t capacity,
                                       size_t *count,
                                       struct graflow_error *error);

/**
 * Lists the edges between `pairs` pairs of nodes: if `all`, every one by ascending id, and else
 * the lowest for each pair, which must have one. The graph needs its index of out-edges.
 */
graflow_status graflow_hetero_edges_between(const struct graflow_hetero *graph,
                                            size_t relation,
                                            const uint32_t *src,
                                            const uint32_t *dst,
                                            size_t pairs,
                                            bool all,
                                            struct graflow_hetero_edge *edges,
                                            size_t capacity,
                                            size_t *count,
                                            struct graflow_error *error);

/**
 * Whether some relation joins one pair of nodes twice. The graph needs its index of out-edges.
 */
graflow_status graflow_hetero_is_multigraph(const struct graflow_hetero *graph,
                                            void *scratch,
                                            size_t scratch_bytes,
                                            bool *answer,
                                            struct graflow_error *error);

/**
 * Turns every edge round. The result borrows the graph's arrays, indices, names and features.
 * `memory` has GRAFLOW_HETERO_BYTES bytes.
 */
graflow_status graflow_hetero_reverse(const struct graflow_hetero *graph,
                                      bool keep_edge_features,
                                      void *memory,
                                      size_t memory_bytes,
                                      struct graflow_hetero **result,
                                      struct graflow_error *error);

/**
 * Joins `count` graphs that have the same types and relations.
 */
graflow_status graflow_hetero_batch(const struct graflow_hetero *const *graphs,
                                    size_t count,
                                    const struct graflow_hetero_output *output,
                                    struct graflow_hetero **result,
                                    struct graflow_error *error);

/**
 * Replaces each of `count` values by its activation or, with `slope`, by the derivative there.
 */
graflow_status graflow_floats_activate(float *values,
                                       size_t count,
                                       struct graflow_activation activation,
                                       bool slope,
                                       const struct graflow_pool *pool,
                                       struct graflow_error *error);

/**
 * Replaces each of `count` values by a function of it or, with `slope`, by the derivative there.
 */
graflow_status graflow_floats_map(float *values,
                                  size_t count,
                                  graflow_function function,
                                  bool slope,
                                  const struct graflow_pool *pool,
                                  struct graflow_error *error);

/**
 * Combines two tensors of floats, which broadcast as in numpy, into the `count` values of `out`.
 * `out` may be the data of `a`, if that has all `count` values.
 */
graflow_status graflow_floats_combine(const struct graflow_tensor *a,
                                      const struct graflow_tensor *b,
                                      graflow_arithmetic how,
                                      const struct graflow_pool *pool,
                                      float *out,
                                      size_t count,
                                      struct graflow_error *error);

/**
 * Copies row `indices[i]` of `x` to row i of `out`, for each i below `count`. Rows are
 * `row_bytes` bytes of any type.
 */
graflow_status graflow_rows_gather(const void *x,
                                   size_t x_rows,
                                   size_t row_bytes,
                                   const uint32_t *indices,
                                   size_t count,
                                   void *out,
                                   struct graflow_error *error);

/**
 * Groups the positions of `count` keys by key, ascending within a group. Keys are below
 * `group_count`. `starts` gets `group_count` + 1 values, and `items` gets `count`.
 */
graflow_status graflow_groups_from_keys(const uint32_t *keys,
                                        size_t count,
                                        size_t group_count,
                                        const struct graflow_pool *pool,
                                        uint32_t *starts,
                                        uint32_t *items,
                                        struct graflow_error *error);

/**
 * Reduces the rows of `x` that each group lists to one row of `out`, which is 0 for an empty
 * group. Rows are `width` floats. Unless `heads` is 0, `weights` has that many factors for each
 * item, each for an equal run of columns.
 */
graflow_status graflow_groups_reduce(const struct graflow_groups *groups,
                                     graflow_reduction reduce,
                                     const float *x,
                                     size_t x_rows,
                                     size_t width,
                                     const float *weights,
                                     size_t heads,
                                     const struct graflow_pool *pool,
                                     float *out,
                                     struct graflow_error *error);

/**
 * Replaces `values`, a row of `width` for each item, by each column's softmax within each group.
 * Every row must be in exactly one group. Here `items` may be NULL, for each row in turn.
 */
graflow_status graflow_groups_softmax(const struct graflow_groups *groups,
                                      float *values,
                                      size_t width,
                                      const struct graflow_pool *pool,
                                      struct graflow_error *error);

/**
 * Copies `inputs` times `outputs` weights to `packed`, in the order in which they are multiplied
 * fastest, which is the same on every target. They are (inputs, outputs) as in DGL or, if
 * `transposed`, (outputs, inputs) as in torch.nn.Linear.
 */
graflow_status graflow_weights_pack(const float *weights,
                                    size_t inputs,
                                    size_t outputs,
                                    bool transposed,
                                    float *packed,
                                    struct graflow_error *error);

/**
 * Computes a product into `out`, which has `count` values in all.
 */
graflow_status graflow_product_run(const struct graflow_product *product,
                                   const struct graflow_pool *pool,
                                   float *out,
                                   size_t count,
                                   struct graflow_error *error);

/**
 * Reduces a tensor of floats over each axis i for which bit i of `axes` is set, into the `count`
 * values of `out`. A NaN gives NaN. Of no values the sum is 0, the mean NaN, the maximum minus
 * infinity, the minimum infinity and the product 1.
 */
graflow_status graflow_floats_reduce(const struct graflow_tensor *x,
                                     uint32_t axes,
                                     graflow_reduction reduce,
                                     const struct graflow_pool *pool,
                                     float *out,
                                     size_t count,
                                     struct graflow_error *error);

/**
 * Replaces `values` by their softmax along an axis or, with `log`, by its logarithm.
 */
graflow_status graflow_floats_softmax(float *values,
                                      struct graflow_along along,
                                      bool log,
                                      const struct graflow_pool *pool,
                                      struct graflow_error *error);

/**
 * Gives each row of `values` mean 0 and variance 1, as torch.nn.LayerNorm does. `scale` and `bias`
 * each have `width` values, or are NULL.
 */
graflow_status graflow_floats_layer_norm(float *values,
                                         size_t rows,
                                         size_t width,
                                         float epsilon,
                                         const float *scale,
                                         const float *bias,
                                         const struct graflow_pool *pool,
                                         struct graflow_error *error);

/**
 * The position of the first greatest, or `least`, value in each line along an axis: outer times
 * inner `positions`. As in numpy, a NaN wins in either order.
 */
graflow_status graflow_floats_arg_best(const float *x,
                                       struct graflow_along along,
                                       bool least,
                                       uint32_t *positions,
                                       struct graflow_error *error);

/**
 * The scratch that `graflow_floats_top_k` needs.
 */
size_t graflow_floats_top_k_bytes(size_t k);

/**
 * The `k` greatest, or `least`, values along an axis and their positions, best first. Both have
 * the shape (outer, k, inner). Ties go by position and, as in torch, NaN is greater than all.
 */
graflow_status graflow_floats_top_k(const float *x,
                                    struct graflow_along along,
                                    size_t k,
                                    bool least,
                                    void *scratch,
                                    size_t scratch_bytes,
                                    float *best,
                                    uint32_t *positions,
                                    struct graflow_error *error);

/**
 * Copies the elements of `array` that `view` selects to `out`, row-major.
 */
graflow_status graflow_strided_read(const struct graflow_strided *view,
                                    const void *array,
                                    void *out,
                                    struct graflow_error *error);

/**
 * Copies row-major `values` to the elements of `array` that `view` selects. Others keep theirs.
 */
graflow_status graflow_strided_write(const struct graflow_strided *view,
                                     const void *values,
                                     void *array,
                                     struct graflow_error *error);

/**
 * Adds row-major `values` to the floats of `array` that `view` selects, which may repeat. It is
 * the gradient of `graflow_strided_read`.
 */
graflow_status graflow_strided_add(const struct graflow_strided *view,
                                   const float *values,
                                   const struct graflow_pool *pool,
                                   float *array,
                                   struct graflow_error *error);

/**
 * Pools `x` into `out`, which has `channels` floats for each position of the window.
 */
graflow_status graflow_window_pool(const struct graflow_window *window,
                                   graflow_pooling how,
                                   const float *x,
                                   size_t channels,
                                   const struct graflow_pool *pool,
                                   float *out,
                                   struct graflow_error *error);

/**
 * Copies a convolution's weights to `packed`, in the order that `graflow_convolution_run` reads.
 * They are as torch and ONNX store them: (outputs, inputs / groups, taps..) or, if it is
 * transposed, (inputs, outputs / groups, taps..). `spare` is as long, and is free again on return.
 */
graflow_status graflow_convolution_pack(const struct graflow_convolution *convolution,
                                        const float *weights,
                                        float *spare,
                                        float *packed,
                                        struct graflow_error *error);

/**
 * The scratch with which `graflow_convolution_run` can use `workers` workers.
 */
size_t graflow_convolution_bytes(const struct graflow_convolution *convolution, size_t workers);

/**
 * Convolves `x` into `out`. It uses as many workers as the scratch was sized for.
 */
graflow_status graflow_convolution_run(const struct graflow_convolution *convolution,
                                       const float *packed,
                                       const float *x,
                                       const struct graflow_pool *pool,
                                       void *scratch,
                                       size_t scratch_bytes,
                                       float *out,
                                       struct graflow_error *error);

/**
 * Makes an operator in `memory`. It borrows the kernel, the gradient and all the names.
 */
graflow_status graflow_operator_define(void *memory,
                                       size_t memory_bytes,
                                       const struct graflow_operator_definition *definition,
                                       const struct graflow_operator **op,
                                       struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads an image, or compiles any other model file with these capacities. A description may name
 * the caller's own `operators`. Free the result with `graflow_model_free`. For the other options
 * of `graflow compile`, use a `graflow_source`.
 */
graflow_status graflow_model_read_file(const char *path,
                                       const struct graflow_dim_capacity *capacities,
                                       size_t capacity_count,
                                       const struct graflow_operator *const *operators,
                                       size_t operator_count,
                                       struct graflow_model **model,
                                       struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees a model from `graflow_model_read_file` or `graflow_source_compile`, after the last use of
 * its sessions. It does nothing with NULL or any other model.
 */
void graflow_model_free(struct graflow_model *model);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a model's image as .gfm, or as the .h of `graflow compile --header`.
 */
graflow_status graflow_model_write_file(const struct graflow_model *model,
                                        const char *path,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Draws a model's steps as Graphviz DOT.
 */
graflow_status graflow_model_draw(const struct graflow_model *model,
                                  const char *path,
                                  struct graflow_error *error);
#endif

/**
 * Checks an image, whose address must be a multiple of 8, and makes a handle in `memory`.
 */
graflow_status graflow_model_open(void *memory,
                                  size_t memory_bytes,
                                  const void *image,
                                  size_t image_bytes,
                                  const struct graflow_model **model,
                                  struct graflow_error *error);

/**
 * The exact size of the arena for `workers` workers, or SIZE_MAX if `model` is not valid.
 */
size_t graflow_model_arena_bytes(const struct graflow_model *model, size_t workers);

/**
 * Describes a model.
 */
graflow_status graflow_model_describe(const struct graflow_model *model,
                                      struct graflow_model_info *info,
                                      struct graflow_error *error);

/**
 * Gives the entry at `index` of one of a model's lists.
 */
graflow_status graflow_model_part(const struct graflow_model *model,
                                  graflow_part_kind kind,
                                  size_t index,
                                  struct graflow_part *entry,
                                  struct graflow_error *error);

/**
 * Finds the first entry with this name in one of a model's lists.
 */
graflow_status graflow_model_find(const struct graflow_model *model,
                                  graflow_part_kind kind,
                                  const char *name,
                                  size_t *index,
                                  struct graflow_error *error);

/**
 * The type of an input.
 */
graflow_status graflow_infer_input(struct graflow_infer *node,
                                   size_t port,
                                   struct graflow_type *tensor);

/**
 * The most that an axis can be.
 */
graflow_status graflow_infer_capacity(struct graflow_infer *node,
                                      graflow_axis axis,
                                      size_t *capacity);

/**
 * Makes a dim, named `node.label`, that the kernel sets. `bound` is enough for any input.
 */
graflow_status graflow_infer_dim(struct graflow_infer *node,
                                 const char *label,
                                 size_t bound,
                                 graflow_axis *axis);

/**
 * Declares the next output.
 */
graflow_status graflow_infer_output(struct graflow_infer *node, const struct graflow_type *tensor);

/**
 * Asks for scratch that is enough with every dim at capacity.
 */
graflow_status graflow_infer_scratch(struct graflow_infer *node, size_t bytes);

/**
 * Lets the first output overwrite an input that has its axes and element size and no later
 * reader. The kernel asks `graflow_step_is_in_place` whether it does.
 */
graflow_status graflow_infer_in_place(struct graflow_infer *node, size_t port);

/**
 * Declares that the one output is the bytes of an input, so that the node takes no step.
 */
graflow_status graflow_infer_view(struct graflow_infer *node, size_t port);

/**
 * An integer attribute, by its position in the operator's definition.
 */
graflow_status graflow_infer_int(struct graflow_infer *node, size_t index, int32_t *value);

/**
 * A float attribute, by its position in the operator's definition.
 */
graflow_status graflow_infer_float(struct graflow_infer *node, size_t index, float *value);

/**
 * The table of every built-in kernel, and its length in `count`. Calling this links them all.
 */
const struct graflow_kernel *const *graflow_builtin_kernels(size_t *count);

/**
 * Finds a built-in operator by a name that is known only at run time. Calling this links them all.
 */
graflow_status graflow_operator_find(const char *name,
                                     const struct graflow_operator **op,
                                     struct graflow_error *error);

/**
 * Starts a session in `arena`, which needs `graflow_model_arena_bytes`, and gives the states their
 * first values. `kernels` holds at least the model's; of two with one name the first is used.
 */
graflow_status graflow_session_start(void *memory,
                                     size_t memory_bytes,
                                     const struct graflow_model *model,
                                     const struct graflow_kernel *const *kernels,
                                     size_t kernel_count,
                                     void *arena,
                                     size_t arena_bytes,
                                     struct graflow_session **session,
                                     struct graflow_error *error);

/**
 * Runs one frame. The inputs, in the model's order and dtypes, are read where they are, and their
 * shapes set the dims. After a failure there are no outputs, and the states are as they were.
 * Steps that need scratch for each worker use as many workers as the arena was sized for.
 */
graflow_status graflow_session_run(struct graflow_session *session,
                                   const struct graflow_pool *pool,
                                   const struct graflow_tensor *inputs,
                                   size_t input_count,
                                   struct graflow_error *error);

/**
 * As `graflow_session_run`, calling `after_step` with the number of each step as it ends.
 */
graflow_status graflow_session_profile(struct graflow_session *session,
                                       const struct graflow_pool *pool,
                                       const struct graflow_tensor *inputs,
                                       size_t input_count,
                                       void (*after_step)(void *context, size_t step),
                                       void *context,
                                       struct graflow_error *error);

/**
 * An output of the last run. It points into the arena and is valid until the next run.
 */
graflow_status graflow_session_output(const struct graflow_session *session,
                                      size_t index,
                                      struct graflow_tensor *tensor,
                                      struct graflow_error *error);

/**
 * The current value of a state, such as a weight being trained. It points into the arena.
 */
graflow_status graflow_session_state(const struct graflow_session *session,
                                     size_t index,
                                     struct graflow_tensor *tensor,
                                     struct graflow_error *error);

/**
 * Overwrites a state with a tensor of the same dtype and shape.
 */
graflow_status graflow_session_set_state(struct graflow_session *session,
                                         size_t index,
                                         const struct graflow_tensor *tensor,
                                         struct graflow_error *error);

/**
 * A dim's length in the last run, and its greatest in any run that succeeded.
 */
graflow_status graflow_session_dim(const struct graflow_session *session,
                                   size_t dim,
                                   size_t *length,
                                   size_t *peak,
                                   struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads a description or an ONNX model. Any `weight_paths` take the place of the file that a
 * description names, and an array in a later one overrides.
 */
graflow_status graflow_source_read_file(const char *path,
                                        const char *const *weight_paths,
                                        size_t weight_path_count,
                                        struct graflow_source **source,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Parses the `text` of a description, and copies its `weights`. It reads no file.
 */
graflow_status graflow_source_from_description(const char *text,
                                               const struct graflow_array *weights,
                                               size_t weight_count,
                                               struct graflow_source **source,
                                               struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Parses a copy of the bytes of an ONNX file. It reads no file, so it refuses external data.
 */
graflow_status graflow_source_from_onnx(const void *file,
                                        size_t file_bytes,
                                        struct graflow_source **source,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees `source`, which may be NULL. Models that were compiled from it stay valid.
 */
void graflow_source_free(struct graflow_source *source);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Lets nodes name the caller's own `operators`, which win over built-in ones.
 */
graflow_status graflow_source_set_operators(struct graflow_source *source,
                                            const struct graflow_operator *const *operators,
                                            size_t operator_count,
                                            struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Sets the capacity of a dim of the inputs, or lowers that of one that a node makes.
 */
graflow_status graflow_source_set_capacity(struct graflow_source *source,
                                           const char *dim,
                                           size_t length,
                                           struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Gives a dim of an ONNX model's inputs one length for every frame.
 */
graflow_status graflow_source_fix(struct graflow_source *source,
                                  const char *dim,
                                  size_t length,
                                  struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Makes an input of an ONNX model a constant, a copy of `tensor`. The model loses that input.
 */
graflow_status graflow_source_bind(struct graflow_source *source,
                                   const char *input,
                                   const struct graflow_tensor *tensor,
                                   struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Runs `frames` sample frames, and gives each dim that has no capacity from
 * `graflow_source_set_capacity` its greatest length in any of them, plus `headroom` percent.
 * `inputs` has `input_count` arrays for each frame, under the names of the model's inputs.
 */
graflow_status graflow_source_calibrate(struct graflow_source *source,
                                        const struct graflow_array *inputs,
                                        size_t input_count,
                                        size_t frames,
                                        size_t headroom,
                                        const struct graflow_pool *pool,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Compiles a model. Free it with `graflow_model_free`.
 */
graflow_status graflow_source_compile(const struct graflow_source *source,
                                      struct graflow_model **model,
                                      struct graflow_error *error);
#endif

/**
 * An input at its length in this frame. One that the caller of the run owns is as aligned as the
 * caller made it.
 */
graflow_status graflow_step_input(struct graflow_step *step,
                                  size_t port,
                                  struct graflow_tensor *tensor);

/**
 * Whether the first output already holds an input, which then cannot be read apart from it.
 */
graflow_status graflow_step_is_in_place(struct graflow_step *step, size_t port, bool *answer);

/**
 * Takes an output, once: `count` elements that hold anything now. Set the step's dims first.
 */
graflow_status graflow_step_output(struct graflow_step *step,
                                   size_t port,
                                   void **data,
                                   size_t *count);

/**
 * Takes the scratch, once: `bytes` bytes, at least what `graflow_infer_scratch` asked for.
 */
graflow_status graflow_step_scratch(struct graflow_step *step, void **data, size_t *bytes);

/**
 * Sets the length of the `own`-th dim that the operator made with `graflow_infer_dim`.
 */
graflow_status graflow_step_set_dim(struct graflow_step *step, size_t own, size_t length);

/**
 * An integer attribute, by its position in the operator's definition.
 */
graflow_status graflow_step_int(struct graflow_step *step, size_t index, int32_t *value);

/**
 * A float attribute, by its position in the operator's definition.
 */
graflow_status graflow_step_float(struct graflow_step *step, size_t index, float *value);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads a .bin, .ply or .npy cloud. `points` views it as (N, columns) floats, or doubles if the
 * file has those.
 *
 * `columns` is the number of floats in a point of a .bin file, or 0 to tell KITTI's 4 from
 * nuScenes' 5 by the file itself.
 */
graflow_status graflow_cloud_read_file(const char *path,
                                       size_t columns,
                                       struct graflow_loaded **loaded,
                                       struct graflow_tensor *points,
                                       struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes (N, columns) points as .bin, .ply or .npy. Unless `results` is NULL, the file is a PLY of
 * their positions, coloured by the label or the value in each one's row of `results`.
 */
graflow_status graflow_cloud_write_file(const struct graflow_tensor *points,
                                        const struct graflow_tensor *results,
                                        const char *path,
                                        struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Draws (N, columns) points as a PNG, seen down the z axis and coloured by height.
 */
graflow_status graflow_cloud_draw(const struct graflow_tensor *points,
                                  const char *path,
                                  struct graflow_error *error);
#endif

/**
 * Sets a key, or sets it again. `axes` must be its coordinate_size - 1, or it stays as it was.
 */
graflow_status graflow_sparse_key_set(struct graflow_sparse_key *key,
                                      const uint32_t *tensor_stride,
                                      size_t axes,
                                      const char *id,
                                      struct graflow_error *error);

/**
 * Whether both keys are set and have the same stride and id. An unset key does not equal itself.
 */
bool graflow_sparse_key_equal(const struct graflow_sparse_key *a,
                              const struct graflow_sparse_key *b);

/**
 * The hash that MinkowskiEngine gives the key on 64-bit Linux.
 */
graflow_status graflow_sparse_key_hash(const struct graflow_sparse_key *key,
                                       uint64_t *hash,
                                       struct graflow_error *error);

/**
 * Writes text such as "coordinate map key:[2, 2, 2]:pruned", and a zero byte, into `text`, which
 * has GRAFLOW_SPARSE_KEY_TEXT_BYTES.
 */
graflow_status graflow_sparse_key_text(const struct graflow_sparse_key *key,
                                       char *text,
                                       struct graflow_error *error);

/**
 * Convolves `x`, which has the map's input_rows, into `out`, which has its output_rows.
 */
graflow_status graflow_sparse_convolve(const struct graflow_sparse_pairs *pairs,
                                       const struct graflow_pool *pool,
                                       const struct graflow_sparse_weights *weights,
                                       const float *x,
                                       float *out,
                                       struct graflow_error *error);

/**
 * The scratch that `graflow_sparse_pool` needs.
 */
size_t graflow_sparse_pool_bytes(size_t out_rows, size_t count);

/**
 * Reduces row `sources[i]` of `x` into row `targets[i]` of `out`, for each i below `count`.
 * With NULL for `sources` the rows of `x` go in turn. The maximum of no rows is -FLT_MAX.
 *
 * A kernel map's inputs and outputs give pooling. As the targets, an inverse map merges
 * duplicates, and the result of `graflow_sparse_batch_rows` pools whole batches.
 */
graflow_status graflow_sparse_pool(const float *x,
                                   size_t x_rows,
                                   size_t channels,
                                   const uint32_t *sources,
                                   const uint32_t *targets,
                                   size_t count,
                                   graflow_reduction reduce,
                                   const struct graflow_pool *pool,
                                   void *scratch,
                                   size_t scratch_bytes,
                                   float *out,
                                   size_t out_rows,
                                   struct graflow_error *error);

/**
 * Copies row `rows[i]` of `x` to row i of `out` for each i below `count`, or zeros for
 * GRAFLOW_SPARSE_NO_ROW. It takes features back to points, prunes them, or broadcasts them.
 */
graflow_status graflow_sparse_take(const float *x,
                                   size_t x_rows,
                                   size_t channels,
                                   const uint32_t *rows,
                                   size_t count,
                                   float *out,
                                   struct graflow_error *error);

/**
 * Combines row i of `x` into row `rows[i]` of `out`. For arithmetic on a union, start from
 * zeros and pass each part's share of its inverse map.
 */
graflow_status graflow_sparse_combine(const float *x,
                                      size_t x_rows,
                                      size_t channels,
                                      const uint32_t *rows,
                                      graflow_combination how,
                                      float *out,
                                      size_t out_rows,
                                      struct graflow_error *error);

/**
 * Writes, for each of the `count` rows of the map `key`, the row of `origin` with its batch.
 */
graflow_status graflow_sparse_batch_rows(const struct graflow_sparse_manager *manager,
                                         const struct graflow_sparse_key *key,
                                         const struct graflow_sparse_key *origin,
                                         uint32_t *rows,
                                         size_t count,
                                         struct graflow_error *error);

/**
 * The scratch that `graflow_sparse_interpolate` needs for a map of `rows` rows.
 */
size_t graflow_sparse_interpolate_bytes(size_t rows);

/**
 * Blends the features `x` of the map `key` at `count` queries, each a batch and the axes, into as
 * many rows of `out`. An absent corner counts as zero.
 */
graflow_status graflow_sparse_interpolate(const struct graflow_sparse_manager *manager,
                                          const struct graflow_sparse_key *key,
                                          const float *x,
                                          size_t channels,
                                          const float *queries,
                                          size_t count,
                                          void *scratch,
                                          size_t scratch_bytes,
                                          float *out,
                                          struct graflow_error *error);

/**
 * The memory that `graflow_sparse_manager_init` needs.
 */
size_t graflow_sparse_manager_bytes(struct graflow_sparse_capacity capacity);

/**
 * Makes an empty manager in `memory`. It needs no freeing.
 */
graflow_status graflow_sparse_manager_init(void *memory,
                                           size_t memory_bytes,
                                           struct graflow_sparse_capacity capacity,
                                           struct graflow_sparse_manager **manager,
                                           struct graflow_error *error);

/**
 * Forgets every map, in constant time. All views of coordinates and pairs become void.
 */
graflow_status graflow_sparse_manager_clear(struct graflow_sparse_manager *manager,
                                            struct graflow_error *error);

/**
 * The key of the `index`-th map made. Past the last, the error's `available` is the number of
 * maps.
 */
graflow_status graflow_sparse_manager_key(const struct graflow_sparse_manager *manager,
                                          size_t index,
                                          struct graflow_sparse_key *key,
                                          struct graflow_error *error);

/**
 * Views the rows of a map, each a batch and the axes, until the manager is cleared.
 */
graflow_status graflow_sparse_manager_coords(const struct graflow_sparse_manager *manager,
                                             const struct graflow_sparse_key *key,
                                             const int32_t **coords,
                                             size_t *rows,
                                             struct graflow_error *error);

/**
 * Stores the distinct ones of `rows` rows of coordinates, numbered by first occurrence, under
 * `key`. If that is taken, its id gets a number. Coordinates must be multiples of its stride.
 *
 * `unique_index` receives the first row of each voxel, and `inverse_map` the voxel of each row.
 * Each has `rows` entries, or is NULL.
 */
graflow_status graflow_sparse_manager_insert(struct graflow_sparse_manager *manager,
                                             const int32_t *coords,
                                             size_t rows,
                                             const struct graflow_pool *pool,
                                             struct graflow_sparse_key *key,
                                             uint32_t *unique_index,
                                             uint32_t *inverse_map,
                                             struct graflow_error *error);

/**
 * The map that is coarser than `key` by `stride`, which has an entry for each axis.
 */
graflow_status graflow_sparse_manager_stride(struct graflow_sparse_manager *manager,
                                             const struct graflow_sparse_key *key,
                                             const uint32_t *stride,
                                             const struct graflow_pool *pool,
                                             struct graflow_sparse_key *coarse,
                                             struct graflow_error *error);

/**
 * A new map of the rows of `key` whose entry in `keep` is not 0, in their order. `kept` receives
 * their old row numbers. Both have an entry for each of the `rows` rows of `key`.
 */
graflow_status graflow_sparse_manager_prune(struct graflow_sparse_manager *manager,
                                            const struct graflow_sparse_key *key,
                                            const uint8_t *keep,
                                            size_t rows,
                                            struct graflow_sparse_key *pruned,
                                            uint32_t *kept,
                                            struct graflow_error *error);

/**
 * A new map of the rows of up to 16 `keys`, by first occurrence. `inverse_map`, unless it is
 * NULL, receives the new row of each old one, map after map: `rows` entries in all.
 */
graflow_status graflow_sparse_manager_union(struct graflow_sparse_manager *manager,
                                            const struct graflow_sparse_key *keys,
                                            size_t key_count,
                                            const struct graflow_pool *pool,
                                            struct graflow_sparse_key *merged,
                                            uint32_t *inverse_map,
                                            size_t rows,
                                            struct graflow_error *error);

/**
 * The map with a row for each batch in the manager, ascending.
 */
graflow_status graflow_sparse_manager_origin(struct graflow_sparse_manager *manager,
                                             const struct graflow_pool *pool,
                                             struct graflow_sparse_key *origin,
                                             struct graflow_error *error);

/**
 * Finds or makes the output voxels and the kernel map of a layer on `input`. Unless `onto` is
 * NULL, the output voxels are those. `pairs` is a view that lasts until the manager is cleared.
 */
graflow_status graflow_sparse_manager_connect(struct graflow_sparse_manager *manager,
                                              const struct graflow_sparse_layer *layer,
                                              const struct graflow_sparse_key *input,
                                              const struct graflow_sparse_key *onto,
                                              const struct graflow_pool *pool,
                                              struct graflow_sparse_key *output,
                                              struct graflow_sparse_pairs *pairs,
                                              struct graflow_error *error);

/**
 * The memory for the result of `graflow_spconv_connect`.
 */
size_t graflow_spconv_connect_bytes(struct graflow_spconv_layer layer,
                                    struct graflow_spconv_capacity capacity);

/**
 * The scratch that `graflow_spconv_connect` needs.
 */
size_t graflow_spconv_connect_scratch_bytes(struct graflow_spconv_layer layer,
                                            struct graflow_spconv_capacity capacity);

/**
 * Finds the output voxels and the kernel map of a layer, for `graflow_sparse_convolve` or
 * `graflow_sparse_pool`. Both point into `memory`, or for a submanifold layer `output` is `input`.
 *
 * Offsets run with the last axis varying fastest, as in spconv's weights. A weight of spconv 2 is
 * (outputs, offsets, inputs), so move its first axis last; but one of size 1 and stride 1 stays.
 */
graflow_status graflow_spconv_connect(const struct graflow_spconv_layer *layer,
                                      const struct graflow_spconv_voxels *input,
                                      struct graflow_spconv_capacity capacity,
                                      const struct graflow_pool *pool,
                                      void *memory,
                                      size_t memory_bytes,
                                      void *scratch,
                                      size_t scratch_bytes,
                                      struct graflow_spconv_voxels *output,
                                      struct graflow_sparse_pairs *pairs,
                                      struct graflow_error *error);

/**
 * The memory that `graflow_sparse_transpose` needs, its result included.
 */
size_t graflow_sparse_transpose_bytes(size_t offsets, size_t pairs, size_t input_rows);

/**
 * Swaps the two sides of a kernel map, keeping each pair's offset. `transposed` points into
 * `memory`.
 */
graflow_status graflow_sparse_transpose(const struct graflow_sparse_pairs *pairs,
                                        const struct graflow_pool *pool,
                                        void *memory,
                                        size_t memory_bytes,
                                        struct graflow_sparse_pairs *transposed,
                                        struct graflow_error *error);

/**
 * The scratch that `graflow_sparse_voxelize` needs for `points` points, however far they spread.
 */
size_t graflow_sparse_voxelize_bytes(size_t points);

/**
 * Finds the voxels that hold `points`, which are (N, columns) floats or doubles, and numbers them
 * by first occurrence. `batches` has N entries, or is NULL for batch 0.
 *
 * `coords` has room for `capacity` rows of a batch and the axes. `unique_index` (`capacity`
 * entries) receives each voxel's first point, and `inverse_map` (N entries) each point's voxel or
 * GRAFLOW_SPARSE_NO_ROW; either may be NULL. After a failure all three are void. It takes
 * only the SIMD level from `pool`.
 */
graflow_status graflow_sparse_voxelize(const struct graflow_sparse_grid *grid,
                                       const struct graflow_tensor *points,
                                       const int32_t *batches,
                                       const struct graflow_pool *pool,
                                       void *scratch,
                                       size_t scratch_bytes,
                                       int32_t *coords,
                                       size_t capacity,
                                       uint32_t *unique_index,
                                       uint32_t *inverse_map,
                                       size_t *voxels,
                                       struct graflow_error *error);

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Reads an image, a text tree, or Paddle's or XDL's .pb. Free it with graflow_tree_free.
 */
graflow_status graflow_tree_read_file(const char *path,
                                      struct graflow_tree **tree,
                                      struct graflow_error *error);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Frees a tree from graflow_tree_read_file. It does nothing with NULL or any other tree.
 */
void graflow_tree_free(struct graflow_tree *tree);
#endif

#if !defined(GRAFLOW_BARE_METAL)
/**
 * Writes a tree as .gft, .txt, .pb or .h, by the extension of `path`. If that would lose data
 * whose GRAFLOW_TREE_DISCARD_* bit is not in `discard`, it says what and writes nothing.
 */
graflow_status graflow_tree_write_file(const struct graflow_tree *tree,
                                       const char *path,
                                       graflow_tree_discard discard,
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
 * The memory that graflow_tree_from_rows needs for these rows, whatever tree they form.
 */
size_t graflow_tree_from_rows_bytes(const struct graflow_tree_rows *rows);

/**
 * The scratch that graflow_tree_from_rows needs for `count` rows.
 */
size_t graflow_tree_from_rows_scratch_bytes(size_t count);

/**
 * Makes a tree of any shape. It copies the rows and borrows only `memory`.
 */
graflow_status graflow_tree_from_rows(void *memory,
                                      size_t memory_bytes,
                                      const struct graflow_tree_rows *rows,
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
                                  const struct graflow_pool *pool,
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
 * Writes the tree's image at the front of `memory`, and gives its size: the `image_bytes` of
 * graflow_tree_describe.
 */
graflow_status graflow_tree_write_image(const struct graflow_tree *tree,
                                        void *memory,
                                        size_t memory_bytes,
                                        size_t *written,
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
 * Writes the path from the leaf `id` up to the root. A `capacity` of the tree's
 * `layers` is always enough. An id that is no leaf's fails with GRAFLOW_ERROR_NOT_FOUND.
 */
graflow_status graflow_tree_trace_back(const struct graflow_tree *tree,
                                       uint64_t id,
                                       struct graflow_tree_step *path,
                                       size_t capacity,
                                       size_t *count,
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
 * Gives the scratch that graflow_tree_search_model needs with these arguments.
 */
graflow_status graflow_tree_search_model_bytes(const struct graflow_tree *tree,
                                               const struct graflow_tree_beam *beam,
                                               const struct graflow_session *session,
                                               size_t *bytes,
                                               struct graflow_error *error);

/**
 * As graflow_tree_search, with the model that `session` runs as the scorer.
 *
 * The model gets the nodes in any of the inputs "embeddings" (float, n by width), "ids" (uint64_t)
 * and "nodes" (uint32_t), where n is a dim. `query` holds its other inputs, in its order. Its
 * first output has one float for each node.
 */
graflow_status graflow_tree_search_model(const struct graflow_tree *tree,
                                         const struct graflow_tree_beam *beam,
                                         struct graflow_session *session,
                                         const struct graflow_tensor *query,
                                         size_t query_count,
                                         const struct graflow_pool *pool,
                                         void *scratch,
                                         size_t scratch_bytes,
                                         struct graflow_tree_hit *hits,
                                         size_t *hit_count,
                                         struct graflow_error *error);

/**
 * The scratch for a search that returns `top` hits, for each worker. `batch` is the most nodes
 * that are scored at once: the greatest width times the tree's `fanout`, or its `leaves` if that
 * is less.
 */
size_t graflow_tree_search_bytes(size_t batch, size_t top);

/**
 * Searches with the caller's scorer, which is called at most once for each layer.
 *
 * `hits` has room for `beam->top`. It gets `hit_count` of them, best first. It takes only the SIMD
 * level from `pool`.
 */
graflow_status graflow_tree_search(const struct graflow_tree *tree,
                                   const struct graflow_tree_beam *beam,
                                   graflow_tree_scorer scorer,
                                   void *context,
                                   const struct graflow_pool *pool,
                                   void *scratch,
                                   size_t scratch_bytes,
                                   struct graflow_tree_hit *hits,
                                   size_t *hit_count,
                                   struct graflow_error *error);

/**
 * Searches by dot product for each of `count` queries of `width` floats.
 *
 * `hits` gets `beam->top` for each query, best first. Where there are fewer, the rest have the
 * node GRAFLOW_TREE_NONE. Only as many workers run as `scratch` has room for.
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

/**
 * The version of the linked library, as major * 1000000 + minor * 1000 + patch.
 */
uint32_t graflow_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GRAFLOW_H */
