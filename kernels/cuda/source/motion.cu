// Motion by squares, from coarse to fine, measured only on what both pictures really show.
//
// At each level, every square takes the best of a few whole fields of motion, and Lucas-Kanade then refines that.
// `nows` and `others` are pyramids of luma and its trust, and `index` is a level of them. Pooling needs the sums of
// other tiles, so each launch pools what the one before it has summed. A flow's plane 0 is across, and plane 1 down.

enum Field { STILL, GUESSED, FIRST_TRIED };
enum Term { XX, XY, YY, XE, YE, TERMS };
constexpr int SEARCH_WIDTH = 2 * SEARCH_COLUMNS + 1;
constexpr int MOST_FIELDS = FIRST_TRIED + (2 * SEARCH_ROWS + 1) * SEARCH_WIDTH;

struct Offset {
    float across, down;

    __device__ float length() const { return fabsf(across) + fabsf(down); }
};

__device__ inline Offset offset_at(const View& flow, int y, int x, float gain = 1) {
    return {flow(0, y, x) * gain, flow(1, y, x) * gain};
}

__device__ inline void set_offset(const View& flow, int y, int x, Offset offset) {
    flow(0, y, x) = offset.across;
    flow(1, y, x) = offset.down;
}

// The fraction comes from the offset alone: a float position is too coarse at the far side of a large picture.
template <class Sample>
__device__ float shifted(int y, int x, Offset offset, Sample sample) {
    return bilinear(offset.down, offset.across, [&](int row, int column) { return sample(y + row, x + column); });
}

struct Moved {
    float value, trust;

    // What lies outside the picture has no trust.
    __device__ Moved(const View& other, int y, int x, Offset offset) {
        value = shifted(y, x, offset, [&](int row, int column) { return other.nearest(VALUE, row, column); });
        const float down = floorf(offset.down), across = floorf(offset.across);
        const int top = y + (int)down, left = x + (int)across;
        const bool seen = top >= -1 && top < other.rows && left >= -1 && left < other.columns;
        const int row = top + (offset.down - down > 0.5f), column = left + (offset.across - across > 0.5f);
        trust = seen ? other.nearest(KNOWN, row, column) : 0;
    }
};

// One field's motion at a square. `parent` is the flow of the level above, and is not read at the coarsest.
__device__ inline Offset tried(const View& guess, const View& parent, int index, int field, int y, int x) {
    const int step = 1 << index, k = field - FIRST_TRIED;
    if (field == STILL) return {0, 0};
    if (field == GUESSED) return offset_at(guess, y * step + step / 2, x * step + step / 2, 0.5f / step);
    if (index == MOTION_LEVELS - 1)
        return {float(k % SEARCH_WIDTH - SEARCH_COLUMNS), float(k / SEARCH_WIDTH - SEARCH_ROWS)};
    // A square at the edge of a moving thing may belong with its parent's neighbour.
    const int row = y + 3 * ((k == 4) - (k == 3)), column = x + 3 * ((k == 2) - (k == 1));
    return offset_at(parent, clamp(row / 2, 0, parent.rows - 1), clamp(column / 2, 0, parent.columns - 1), 2);
}

// Lucas-Kanade's equations for the squares of this tile, about `flow`.
__device__ inline void sum_terms(const View& now, const View& other, const View& flow, const View& out) {
    cell_sums<SQUARE, TERMS>(now, out, 0, [&](int y, int x, float* terms) {
        const Offset offset = offset_at(flow, y / SQUARE, x / SQUARE);
        const Moved moved(other, y, x, offset);
        const float gx = (now.nearest(VALUE, y, x + 1) - now.nearest(VALUE, y, x - 1)) / 2;
        const float gy = (now.nearest(VALUE, y + 1, x) - now.nearest(VALUE, y - 1, x)) / 2;
        const float miss = now(VALUE, y, x) - moved.value;
        const float weight = (squared(now(KNOWN, y, x)) * moved.trust + 1e-4f) / (1 + squared(miss) * 0.001f);
        terms[XX] = weight * (gx * gx + 0.5f);
        terms[XY] = weight * gx * gy;
        terms[YY] = weight * (gy * gy + 0.5f);
        terms[XE] = weight * gx * miss + terms[XX] * offset.across + terms[XY] * offset.down;
        terms[YE] = weight * gy * miss + terms[XY] * offset.across + terms[YY] * offset.down;
    });
}

// Steps this tile's squares of `flow` towards the solution of the pooled equations.
__device__ inline void solve(const View& terms, const View& flow) {
    __shared__ float around[SQUARES][SQUARES][TERMS];
    each_square(flow, TERMS,
                [&](int k, int y, int x) { around[y % SQUARES][x % SQUARES][k] = pooled(terms, k, y, x, 2); });
    __syncthreads();
    each_square(flow, [&](int y, int x) {
        const float* sums = around[y % SQUARES][x % SQUARES];
        const float determinant = sums[XX] * sums[YY] - sums[XY] * sums[XY] + 1e-20f;
        flow(0, y, x) += clamp((sums[YY] * sums[XE] - sums[XY] * sums[YE]) / determinant - flow(0, y, x), -1.5f, 1.5f);
        flow(1, y, x) += clamp((sums[XX] * sums[YE] - sums[XY] * sums[XE]) / determinant - flow(1, y, x), -1.5f, 1.5f);
    });
    __syncthreads();
}

// One block per tile and field. `misses` gets two planes for each field: its cost, and the weight behind that.
KERNEL motion_try(View nows, View others, View guess, View parent, View misses, int index) {
    const View now = level(nows, index), other = level(others, index);
    cell_sums<SQUARE, 2>(now, misses, 2 * blockIdx.z, [&](int y, int x, float* terms) {
        const Moved moved(other, y, x, tried(guess, parent, index, blockIdx.z, y / SQUARE, x / SQUARE));
        const float known = squared(now(KNOWN, y, x)), weight = known * moved.trust;
        terms[0] = weight * fminf(fabsf(now(VALUE, y, x) - moved.value), 30) + 0.3f * (known - weight);
        terms[1] = weight;
    });
}

KERNEL motion_choose(View nows, View others, View guess, View parent, View misses, View flow, View terms, int index) {
    __shared__ float costs[MOST_FIELDS][SQUARES][SQUARES];
    const int fields = misses.planes / 2;
    assert(fields <= MOST_FIELDS);
    each_square(flow, fields, [&](int field, int y, int x) {
        float cost = pooled(misses, 2 * field, y, x, 2) / (pooled(misses, 2 * field + 1, y, x, 2) + 1e-3f);
        if (index == MOTION_LEVELS - 1 && field >= FIRST_TRIED)
            cost *= 1 + 0.05f * tried(guess, parent, index, field, y, x).length();
        costs[field][y % SQUARES][x % SQUARES] = cost;
    });
    __syncthreads();
    each_square(flow, [&](int y, int x) {
        int best = STILL;
        for (int field = 1; field < fields; ++field)
            if (costs[field][y % SQUARES][x % SQUARES] < costs[best][y % SQUARES][x % SQUARES]) best = field;
        set_offset(flow, y, x, tried(guess, parent, index, best, y, x));
    });
    __syncthreads();
    sum_terms(level(nows, index), level(others, index), flow, terms);
}

KERNEL motion_refine(View nows, View others, View terms, View flow, View next_terms, int index) {
    solve(terms, flow);
    sum_terms(level(nows, index), level(others, index), flow, next_terms);
}

// A level's last step. At the finest, `out` gets the flow in pixels of the full size.
KERNEL motion_finish(View terms, View flow, View out, int index) {
    solve(terms, flow);
    if (index) return;
    each_square(flow, [&](int y, int x) {
        // Resampling a still picture would only blur it.
        set_offset(out, y, x, offset_at(flow, y, x, offset_at(flow, y, x).length() > 0.04f ? 2 : 0));
    });
}
