// Views of arrays, and the loops that spread work over a block.
//
// A block owns one tile of its output, and no kernel depends on the number of threads in a block: work is shared out
// by `each`, and whatever crosses a barrier lives in shared or global memory.

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
// For work on frames, whose addresses change. `program.py` gives it a kernel that reads its parameters from memory.
#define OPERATION __device__ inline void

enum Type { UINT8, UINT16, INT32, FLOAT32 };

__device__ inline int clamp(int value, int low, int high) { return min(max(value, low), high); }
__device__ inline float clamp(float value, float low, float high) { return fminf(fmaxf(value, low), high); }
__device__ inline float mix(float from, float to, float share) { return from + (to - from) * share; }
__device__ inline float squared(float value) { return value * value; }

// As `DeviceArray.argument` packs it. Strides are in bytes.
struct View {
    char* data;
    int planes, rows, columns;
    int plane_stride, row_stride, column_stride;
    int type, padding;

    __device__ bool holds(int y, int x) const { return y >= 0 && y < rows && x >= 0 && x < columns; }

    __device__ char* address(int plane, int y, int x) const {
        assert(plane >= 0 && plane < planes && holds(y, x));
        return data + (long long)plane * plane_stride + (long long)y * row_stride + (long long)x * column_stride;
    }

    __device__ float& operator()(int plane, int y, int x) const {
        assert(type == FLOAT32);
        return *(float*)address(plane, y, x);
    }

    __device__ float get(int plane, int y, int x) const {
        const char* at = address(plane, y, x);
        switch (type) {
            case UINT8: return *(const unsigned char*)at;
            case UINT16: return *(const unsigned short*)at;
            case INT32: return (float)*(const int*)at;
            default: return *(const float*)at;
        }
    }

    // Integers are rounded, and the unsigned ones clamped.
    __device__ void set(int plane, int y, int x, float value) const {
        char* at = address(plane, y, x);
        switch (type) {
            case UINT8: *(unsigned char*)at = (unsigned char)rintf(clamp(value, 0.f, 255.f)); break;
            case UINT16: *(unsigned short*)at = (unsigned short)rintf(clamp(value, 0.f, 65535.f)); break;
            case INT32: *(int*)at = (int)rintf(value); break;
            default: *(float*)at = value;
        }
    }

    __device__ float get(int y, int x) const { return get(0, y, x); }
    __device__ void set(int y, int x, float value) const { set(0, y, x, value); }
    __device__ bool is_set(int y, int x) const { return holds(y, x) && get(y, x) != 0; }

    // The edge repeats.
    __device__ float nearest(int plane, int y, int x) const {
        return get(plane, clamp(y, 0, rows - 1), clamp(x, 0, columns - 1));
    }
};

template <class Sample>
__device__ float bilinear(float y, float x, Sample sample) {
    const int top = (int)floorf(y), left = (int)floorf(x);
    return mix(mix(sample(top, left), sample(top, left + 1), x - left),
               mix(sample(top + 1, left), sample(top + 1, left + 1), x - left), y - top);
}

// Where a pixel's centre lies in the same picture with `ratio` times the pixels per side.
__device__ inline float rescaled(int position, float ratio) { return (position + 0.5f) * ratio - 0.5f; }

template <class Body>
__device__ void each(int count, Body body) {
    for (int index = threadIdx.x; index < count; index += blockDim.x) body(index);
}

template <class Body>
__device__ void each(int rows, int columns, Body body) {
    each(rows * columns, [&](int index) { body(index / columns, index % columns); });
}

__device__ inline int tile_top() { return blockIdx.y * TILE; }
__device__ inline int tile_left() { return blockIdx.x * TILE; }

// The pixels of `view` in this block's tile.
template <class Body>
__device__ void each_pixel(const View& view, Body body) {
    each(TILE, TILE, [&](int row, int column) {
        const int y = tile_top() + row, x = tile_left() + column;
        if (view.holds(y, x)) body(y, x);
    });
}

// Calls `add(y, x, terms)`, with zeros in `terms`, for each pixel of `picture` in this block's tile. Their sums over
// each cell go to the planes of `out` from `first` on.
template <int SIDE, int SUMS, class Add>
__device__ void cell_sums(const View& picture, const View& out, int first, Add add) {
    constexpr int CELLS = TILE / SIDE;
    __shared__ float values[SUMS][TILE][TILE];
    each_pixel(picture, [&](int y, int x) {
        float terms[SUMS] = {};
        add(y, x, terms);
        for (int k = 0; k < SUMS; ++k) values[k][y % TILE][x % TILE] = terms[k];
    });
    __syncthreads();
    each(SUMS, CELLS * CELLS, [&](int k, int place) {
        const int row = place / CELLS, column = place % CELLS;
        const int y = blockIdx.y * CELLS + row, x = blockIdx.x * CELLS + column;
        if (!out.holds(y, x)) return;
        float sum = 0;
        for (int n = 0; n < SIDE * SIDE; ++n) sum += values[k][row * SIDE + n / SIDE][column * SIDE + n % SIDE];
        out.set(first + k, y, x, sum);
    });
}

// Calls `add(index, sums)` for each index and leaves the totals in `lanes[k][0]`. The order is fixed, so results
// repeat.
template <int SUMS, class Add>
__device__ void block_sums(float (&lanes)[SUMS][THREADS], int count, Add add) {
    each(THREADS, [&](int lane) {
        float sums[SUMS] = {};
        for (int index = lane; index < count; index += THREADS) add(index, sums);
        for (int k = 0; k < SUMS; ++k) lanes[k][lane] = sums[k];
    });
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        each(SUMS, half, [&](int k, int lane) { lanes[k][lane] += lanes[k][lane + half]; });
        __syncthreads();
    }
}
