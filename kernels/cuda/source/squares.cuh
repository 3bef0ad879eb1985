// Values that are kept per square: the pixels that move as one.

// A square's side in a half-size picture, and at every level of the motion search.
constexpr int SQUARE = BLOCK / 2;
// Along a tile's side.
constexpr int SQUARES = TILE / SQUARE;

__device__ inline float tent(int distance, int reach) { return fmaxf(reach + 1 - fabsf(distance), 0); }

// A square's sum with its neighbours', and a little from further off, which is all there is inside a hole. The weights
// are tents, and zeros lie beyond the edge.
__device__ inline float pooled(const View& sums, int plane, int y, int x, int reach) {
    constexpr int FAR = 6;
    float near = 0, far = 0;
    for (int row = max(y - FAR, 0); row <= min(y + FAR, sums.rows - 1); ++row) {
        float near_row = 0, far_row = 0;
        for (int offset = -FAR; offset <= FAR; ++offset) {
            const float value = sums.holds(row, x + offset) ? sums(plane, row, x + offset) : 0;
            near_row += tent(offset, reach) * value;
            far_row += tent(offset, FAR) * value;
        }
        near += tent(row - y, reach) * near_row;
        far += tent(row - y, FAR) * far_row;
    }
    return near / squared(squared(reach + 1)) + 0.03f * far / squared(squared(FAR + 1));
}

// Calls `body(k, y, x)` for each k below `count` and each square of `squares` in this block's tile.
template <class Body>
__device__ void each_square(const View& squares, int count, Body body) {
    each(count, SQUARES * SQUARES, [&](int k, int place) {
        const int y = blockIdx.y * SQUARES + place / SQUARES, x = blockIdx.x * SQUARES + place % SQUARES;
        if (squares.holds(y, x)) body(k, y, x);
    });
}

template <class Body>
__device__ void each_square(const View& squares, Body body) {
    each_square(squares, 1, [&](int, int y, int x) { body(y, x); });
}

// Values that are worked out once per square in and around a tile, to be enlarged. Lives in shared memory.
template <int PLANES>
struct Around {
    static constexpr int SIDE = SQUARES + 2;
    float values[PLANES][SIDE][SIDE];

    template <class Value>
    __device__ void gather(const View& squares, Value value) {
        each(PLANES, SIDE * SIDE, [&](int plane, int place) {
            const int row = place / SIDE, column = place % SIDE;
            values[plane][row][column] =
                value(plane, clamp(top() + row, 0, squares.rows - 1), clamp(left() + column, 0, squares.columns - 1));
        });
        __syncthreads();
    }

    __device__ float operator()(int plane, int y, int x) const { return values[plane][y - top()][x - left()]; }

    // At a pixel of the tile.
    __device__ float enlarged(int plane, int y, int x) const {
        return bilinear(rescaled(y, 1.f / SQUARE), rescaled(x, 1.f / SQUARE),
                        [&](int row, int column) { return (*this)(plane, row, column); });
    }

    __device__ static int top() { return tile_top() / SQUARE - 1; }
    __device__ static int left() { return tile_left() / SQUARE - 1; }
};
