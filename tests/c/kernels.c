/* The bare kernels from C99, at every SIMD level, against plain loops. */

#include <math.h>

#include "check.h"

#define EACH(i, n) for (size_t i = 0; i < (size_t)(n); i++)
#define NEAR(found, expected) CHECK(fabs((found) - (expected)) <= 1e-4 * (1 + fabs(expected)))

enum { MOST = 2048 };
static float x[MOST], w[MOST], packed[MOST], out[MOST], spare[MOST];
static graflow_pool pool;

static void products(void) {
    enum { ROWS = 7, IN = 9, OUT = 35 };
    static const uint32_t sources[] = {6, 0, 6}, destinations[] = {2, 2, 0};
    int8_t bytes[ROWS * IN];
    graflow_product product = {x, GRAFLOW_DTYPE_F32, ROWS * IN, packed, IN, OUT, ROWS, GRAFLOW_PRODUCT_PACKED,
                               w + 999, {GRAFLOW_ACTIVATION_LEAKY_RELU, 0.25f, 0}, NULL, NULL, 0, 0};
    EACH(transposed, 2) {
        OK(graflow_weights_pack(w, IN, OUT, transposed, packed, &error));
        OK(graflow_product_run(&product, &pool, out, ROWS * OUT, &error));
        EACH(row, ROWS) EACH(o, OUT) {
            double sum = product.bias[o];
            EACH(i, IN) sum += x[row * IN + i] * w[transposed ? o * IN + i : i * OUT + o];
            NEAR(out[row * OUT + o], sum < 0 ? sum / 4 : sum);
        }
    }
    CHECK(graflow_product_run(&product, &pool, out, ROWS * OUT - 1, &error) == GRAFLOW_ERROR_MISMATCH);

    /* Chosen rows of bytes, without their last value, are added to rows that have a gap. */
    EACH(i, ROWS * IN) bytes[i] = (int8_t)(100 * x[i]);
    EACH(i, 3 * (OUT + 1)) out[i] = 1;
    product = (graflow_product){bytes, GRAFLOW_DTYPE_I8, ROWS * IN, w, IN - 1, OUT, 3, GRAFLOW_PRODUCT_ACCUMULATE,
                                NULL, {0, 0, 0}, sources, destinations, IN, OUT + 1};
    OK(graflow_product_run(&product, &pool, out, 3 * (OUT + 1), &error));
    EACH(row, 3) EACH(o, OUT + 1) {
        double sum = 1;
        EACH(pair, 3) EACH(i, IN - 1) {
            if (destinations[pair] == row && o < OUT) sum += bytes[sources[pair] * IN + i] * w[i * OUT + o];
        }
        NEAR(out[row * (OUT + 1) + o], sum);
    }
    product.x_count = 6 * IN;
    CHECK(graflow_product_run(&product, &pool, out, MOST, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);
}

static void groups(void) {
    enum { ROWS = 6, GROUPS = 4, WIDTH = 18 };
    static const uint32_t keys[ROWS] = {3, 0, 3, 1, 0, 3};
    uint32_t starts[GROUPS + 1], items[ROWS];
    const graflow_groups by_key = {GROUPS, starts, items};
    CHECK(graflow_groups_from_keys(keys, ROWS, 3, &pool, starts, items, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);
    OK(graflow_groups_from_keys(keys, ROWS, GROUPS, &pool, starts, items, &error));
    SAME(starts, uint32_t, 0, 2, 3, 3, 6);
    SAME(items, uint32_t, 1, 4, 3, 0, 2, 5);

    OK(graflow_rows_gather(x, GROUPS, 3 * sizeof *x, keys, ROWS, out, &error));
    EACH(i, 3 * ROWS) CHECK(out[i] == x[keys[i / 3] * 3 + i % 3]);
    CHECK(graflow_rows_gather(x, 3, 4, keys, ROWS, out, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);

    EACH(how, 4) EACH(heads, 3) {
        OK(graflow_groups_reduce(&by_key, how, x, ROWS, WIDTH, w, heads, &pool, out, &error));
        EACH(group, GROUPS) EACH(column, WIDTH) {
            double all[4] = {0, 0, -INFINITY, INFINITY};
            const size_t count = starts[group + 1] - starts[group];
            EACH(k, count) {
                const size_t at = starts[group] + k;
                const double v = x[items[at] * WIDTH + column] * (heads ? w[at * heads + column * heads / WIDTH] : 1);
                all[0] += v, all[1] += v / count, all[2] = fmax(all[2], v), all[3] = fmin(all[3], v);
            }
            NEAR(out[group * WIDTH + column], count ? all[how] : 0);
        }
    }
    CHECK(graflow_groups_reduce(&by_key, 0, x, 5, WIDTH, NULL, 0, &pool, out, &error) != GRAFLOW_OK);

    memcpy(out, x, sizeof x);
    OK(graflow_groups_softmax(&by_key, out, WIDTH, &pool, &error));
    EACH(row, ROWS) EACH(column, WIDTH) {
        double sum = 0;
        EACH(other, ROWS) sum += keys[other] == keys[row] ? exp(x[other * WIDTH + column]) : 0;
        NEAR(out[row * WIDTH + column], exp(x[row * WIDTH + column]) / sum);
    }
}

static double held(double v, double low, double high) { return fmin(fmax(v, low), high); }

/* Each activation, with settings of 0.3 and 0.6, and then each function, in the order of the codes. */
static double formula(size_t which, double v) {
    const double sigmoid = 1 / (1 + exp(-v)), cubic = 0.7978845608 * (v + 0.044715 * v * v * v);
    const double all[] = {v, fmax(v, 0), v < 0 ? 0.3 * v : v, v < 0 ? 0.3 * expm1(v) : v, held(v, 0.3, 0.6),
                          sigmoid, tanh(v), v * (1 + erf(v / sqrt(2))) / 2, v * (1 + tanh(cubic)) / 2,
                          v * sigmoid, log1p(exp(v)), held(0.3 * v + 0.6, 0, 1), v * held(v / 6 + 0.5, 0, 1),
                          -v, fabs(v), v < 0 ? -1 : 1, sqrt(v), 1 / sqrt(v), 1 / v, exp(v), log(v), erf(v),
                          floor(v), ceil(v), rint(v)};
    return all[which];
}

static void elements(void) {
    enum { COUNT = 37, ACTIVATIONS = GRAFLOW_ACTIVATION_HARD_SWISH + 1 };
    graflow_tensor a = {x, GRAFLOW_DTYPE_F32, 3, {2, 1, 19}};
    const graflow_tensor b = {w, GRAFLOW_DTYPE_F32, 2, {3, 1}};
    EACH(which, ACTIVATIONS + GRAFLOW_FUNCTION_ROUND + 1) EACH(slope, 2) {
        const graflow_activation activation = {which, 0.3f, 0.6f};
        EACH(i, COUNT) out[i] = spare[i] = 0.23f * i - 4.107f;
        if (which < ACTIVATIONS) OK(graflow_floats_activate(out, COUNT, activation, slope, &pool, &error));
        else OK(graflow_floats_map(out, COUNT, which - ACTIVATIONS, slope, &pool, &error));
        EACH(i, COUNT) {
            const double v = spare[i], rise = formula(which, v + 1e-7) - formula(which, v - 1e-7);
            if (!isnan(formula(which, v))) NEAR(out[i], slope ? rise / 2e-7 : formula(which, v));
            else CHECK(slope || isnan(out[i]));
        }
    }

    EACH(how, GRAFLOW_ARITHMETIC_MIN + 1) {
        OK(graflow_floats_combine(&a, &b, how, &pool, out, 2 * 3 * 19, &error));
        EACH(i, 2 * 3 * 19) {
            const double p = x[i / 57 * 19 + i % 19], q = w[i / 19 % 3];
            const double all[] = {p + q, p - q, p * q, p / q, fmax(p, q), fmin(p, q)};
            NEAR(out[i], all[how]);
        }
    }
    /* In place, which only a whole `a` can be. */
    memcpy(out, x, sizeof x);
    a.data = out;
    CHECK(graflow_floats_combine(&a, &b, 0, &pool, out, 114, &error) == GRAFLOW_ERROR_OVERLAP);
    a.shape[1] = 3;
    OK(graflow_floats_combine(&a, &b, GRAFLOW_ARITHMETIC_SUB, &pool, out, 114, &error));
    EACH(i, 114) CHECK(out[i] == x[i] - w[i / 19 % 3]);
}

static void axes(void) {
    enum { OUTER = 2, LENGTH = 11, INNER = 3, K = 4 };
    const graflow_tensor tensor = {x, GRAFLOW_DTYPE_F32, 3, {OUTER, LENGTH, INNER}};
    const graflow_along along = {OUTER, LENGTH, INNER};
    uint32_t first[OUTER * INNER], positions[OUTER * K * INNER];
    const size_t bytes = graflow_floats_top_k_bytes(K);
#define AT(line, k, length) (((line) / INNER * (length) + (k)) * INNER + (line) % INNER)
    EACH(how, GRAFLOW_REDUCE_PRODUCT + 1) {
        OK(graflow_floats_reduce(&tensor, 1 | 4, how, &pool, out, LENGTH, &error));
        EACH(k, LENGTH) {
            double all[] = {0, 0, -INFINITY, INFINITY, 1};
            EACH(line, OUTER * INNER) {
                const double v = x[AT(line, k, LENGTH)];
                all[0] += v, all[1] += v / 6, all[2] = fmax(all[2], v), all[3] = fmin(all[3], v), all[4] *= v;
            }
            NEAR(out[k], all[how]);
        }
    }
    CHECK(graflow_floats_reduce(&tensor, 8, 0, &pool, out, 66, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);

    EACH(flag, 2) {
        memcpy(out, x, sizeof x);
        OK(graflow_floats_softmax(out, along, flag, &pool, &error));
        EACH(line, OUTER * INNER) EACH(k, LENGTH) {
            double share = 0;
            EACH(other, LENGTH) share += exp(x[AT(line, other, LENGTH)] - x[AT(line, k, LENGTH)]);
            NEAR(out[AT(line, k, LENGTH)], flag ? -log(share) : 1 / share);
        }

        OK(graflow_floats_arg_best(x, along, flag, first, &error));
        OK(graflow_floats_top_k(x, along, K, flag, spare, bytes, out, positions, &error));
        EACH(line, OUTER * INNER) EACH(k, K) {
            const float found = x[AT(line, positions[AT(line, k, K)], LENGTH)];
            size_t better = 0;
            EACH(other, LENGTH) better += flag ? x[AT(line, other, LENGTH)] < found : x[AT(line, other, LENGTH)] > found;
            CHECK(better == k && out[AT(line, k, K)] == found && first[line] == positions[AT(line, 0, K)]);
        }
    }
    CHECK(graflow_floats_top_k(x, along, K, 0, spare, bytes - 1, out, positions, &error) == GRAFLOW_ERROR_MEMORY);

    memcpy(out, x, sizeof x);
    OK(graflow_floats_layer_norm(out, 3, LENGTH, 0.01f, w, w + LENGTH, &pool, &error));
    EACH(row, 3) {
        double mean = 0, variance = 0;
        EACH(k, LENGTH) mean += x[row * LENGTH + k] / LENGTH;
        EACH(k, LENGTH) variance += pow(x[row * LENGTH + k] - mean, 2) / LENGTH;
        EACH(k, LENGTH) {
            NEAR(out[row * LENGTH + k], (x[row * LENGTH + k] - mean) / sqrt(variance + 0.01) * w[k] + w[LENGTH + k]);
        }
    }
}

static void strides(void) {
    /* A matrix of 10 rows and 9 columns: twice its transpose, with the last row first. */
    graflow_strided view = {GRAFLOW_DTYPE_F32, 3, {2, 9, 10}, {0, 1, -9}, 81, 90};
    const graflow_strided column = {GRAFLOW_DTYPE_I16, 1, {2}, {3}, 1, 6};
    const int16_t values[] = {7, 8};
    int16_t matrix[] = {1, 2, 3, 4, 5, 6};
    OK(graflow_strided_read(&view, x, out, &error));
    EACH(i, 180) CHECK(out[i] == x[(9 - i % 10) * 9 + i / 10 % 9]);
    memcpy(spare, w, sizeof w);
    OK(graflow_strided_add(&view, out, &pool, spare, &error));
    EACH(i, 90) NEAR(spare[i], w[i] + 2 * x[i]);
    OK(graflow_strided_write(&column, values, matrix, &error));
    SAME(matrix, int16_t, 1, 7, 3, 4, 8, 6);
    for (view.start = 80; view.start <= 82; view.start += 2) {
        CHECK(graflow_strided_read(&view, x, out, &error) == GRAFLOW_ERROR_INVALID);
    }
}

enum { BATCH = 2, TAPS = 6, UNDER = BATCH * 7 * 6, MADE = BATCH * 4 * 5 };
static const graflow_window window = {BATCH, 2, {{7, 4, 3, 2, 1, 1, 1}, {6, 5, 2, 1, 2, 1, 0}}};

/* The pixel under a tap of the window, or -1 for padding. */
static int pixel(int position, int tap) {
    const int row = position / 5 % 4 * 2 + tap / 2 - 1, column = position % 5 + tap % 2 * 2 - 1;
    return row < 0 || row >= 7 || column < 0 || column >= 6 ? -1 : (position / 20 * 7 + row) * 6 + column;
}

static void convolve(size_t inputs, size_t outputs, size_t group_count, bool transposed) {
    const graflow_convolution layer = {window, inputs, outputs, group_count,
                                       transposed ? GRAFLOW_CONVOLUTION_TRANSPOSED : 0, w + 999,
                                       {GRAFLOW_ACTIVATION_RELU, 0, 0}};
    const size_t bytes = graflow_convolution_bytes(&layer, 1), count = (transposed ? UNDER : MADE) * outputs;
    const size_t ins = inputs / group_count, outs = outputs / group_count;
    void *scratch = malloc(bytes + 1);
    OK(graflow_convolution_pack(&layer, w, spare, packed, &error));
    CHECK(!bytes || graflow_convolution_run(&layer, packed, x, &pool, scratch, bytes - 1, out, &error) == GRAFLOW_ERROR_MEMORY);
    OK(graflow_convolution_run(&layer, packed, x, &pool, scratch, bytes, out, &error));
    EACH(i, count) spare[i] = layer.bias[i % outputs];
    EACH(position, MADE) EACH(tap, TAPS) EACH(o, outputs) EACH(k, ins) {
        const int under = pixel(position, tap);
        const size_t i = o / outs * ins + k;
        if (under < 0) continue;
        if (transposed) spare[under * outputs + o] += x[position * inputs + i] * w[(i * outs + o % outs) * TAPS + tap];
        else spare[position * outputs + o] += x[under * inputs + i] * w[(o * ins + k) * TAPS + tap];
    }
    EACH(i, count) NEAR(out[i], fmax(spare[i], 0));
    free(scratch);
}

static void windows(void) {
    enum { CHANNELS = 9 };
    const graflow_window vast = {1, 3, {{SIZE_MAX, 1, 1, 1, 1, 0, 0}, {2, 1, 1, 1, 1, 0, 0}, {0, 1, 1, 1, 1, 0, 0}}};
    const graflow_convolution empty = {window, 0, 1, 1, 0, NULL, {0, 0, 0}};
    CHECK(graflow_window_pool(&vast, GRAFLOW_POOLING_MAX, x, 1, &pool, out, &error) == GRAFLOW_ERROR_OVERFLOW);
    CHECK(graflow_convolution_bytes(&empty, 1) == SIZE_MAX);
    EACH(transposed, 2) convolve(3, 20, 1, transposed), convolve(4, 6, 2, transposed), convolve(9, 9, 9, transposed);
    EACH(how, GRAFLOW_POOLING_PADDED_MEAN + 1) {
        OK(graflow_window_pool(&window, how, x, CHANNELS, &pool, out, &error));
        EACH(i, MADE * CHANNELS) {
            double most = -INFINITY, sum = 0, live = 0;
            EACH(tap, TAPS) {
                const int under = pixel(i / CHANNELS, tap);
                if (under < 0) continue;
                most = fmax(most, x[under * CHANNELS + i % CHANNELS]);
                sum += x[under * CHANNELS + i % CHANNELS], live++;
            }
            NEAR(out[i], how == GRAFLOW_POOLING_MAX ? most : sum / (how == GRAFLOW_POOLING_MEAN ? live : TAPS));
        }
    }
}

/* Whether the pool's level fuses: (1 + 2^-12)^2 - 1 keeps its last term only then. */
static bool fuses(void) {
    const float side = 1 + 0x1p-12f, weights[2] = {side, side}, bias[2] = {-1, -1};
    const graflow_product product = {&side, GRAFLOW_DTYPE_F32, 1, weights, 1, 2, 1, 0, bias, {0, 0, 0}, NULL, NULL, 0, 0};
    OK(graflow_product_run(&product, &pool, out, 2, &error));
    return out[0] > 0x1p-11f;
}

int main(void) {
    graflow_simd levels[3];
    size_t count;
    EACH(i, MOST) x[i] = sinf(1.0f + 7 * i), w[i] = cosf(3.0f * i);
    OK(graflow_simd_levels(levels, 3, &count, &error));
    CHECK(count >= 1 && levels[0] == GRAFLOW_SIMD_SCALAR && fuses() == (count > 1));
    EACH(level, count) {
        pool.simd = levels[level];
        CHECK(fuses() == (level > 0));
        products(), groups(), elements(), axes(), strides(), windows();
    }
    pool.simd = levels[count - 1] == GRAFLOW_SIMD_NEON ? GRAFLOW_SIMD_AVX2 : GRAFLOW_SIMD_NEON;
    CHECK(graflow_floats_map(out, 1, GRAFLOW_FUNCTION_NEG, false, &pool, &error) == GRAFLOW_ERROR_UNSUPPORTED);
    return 0;
}
