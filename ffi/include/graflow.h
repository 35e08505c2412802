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
 * `GRAFLOW_OK` or one of the `GRAFLOW_ERROR_*` codes.
 */
typedef int32_t graflow_status;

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

#endif  /* GRAFLOW_H */
