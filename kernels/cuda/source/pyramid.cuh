// Pyramids of means, and push-pull on them.
//
// A pyramid is a stack of planes half as tall again as its level 0, which lies on top, with the coarser levels side by
// side beneath it. A tile is one pixel of the coarsest level, so a block builds its part of every level alone.

constexpr int COARSEST = 4;
static_assert(TILE == 1 << COARSEST && MOTION_LEVELS <= COARSEST + 1, "a tile must pool to one pixel");

__device__ inline View level(View pyramid, int index) {
    const int rows = pyramid.rows / 3 * 2, columns = pyramid.columns;
    if (index) pyramid.data = pyramid.address(0, rows, columns - (columns >> (index - 1)));
    pyramid.rows = rows >> index;
    pyramid.columns = columns >> index;
    return pyramid;
}

// The mean of the four pixels under one of a picture of half the size.
__device__ inline float halved(const View& fine, int plane, int y, int x) {
    return (fine(plane, 2 * y, 2 * x) + fine(plane, 2 * y, 2 * x + 1) + fine(plane, 2 * y + 1, 2 * x) +
            fine(plane, 2 * y + 1, 2 * x + 1)) /
           4;
}

// Builds the levels up to `last` from this block's tile of level 0.
__device__ inline void halve_tile(const View& pyramid, int last) {
    for (int index = 1; index <= last; ++index) {
        __syncthreads();
        const View fine = level(pyramid, index - 1), coarse = level(pyramid, index);
        const int side = TILE >> index;
        each(pyramid.planes, side * side, [&](int plane, int cell) {
            const int y = blockIdx.y * side + cell / side, x = blockIdx.x * side + cell % side;
            coarse(plane, y, x) = halved(fine, plane, y, x);
        });
    }
}

// Fills the unknown pixels of a tile with a smooth blend of what surrounds them. Lives in shared memory.
// The pyramid's planes are Y times the share of known pixels, U and V where all are known, and those two weights.
struct PushPull {
    static constexpr int SHARE = 3, WHOLE = 4, HALO = 2 * RELAXATIONS + 1, SIDE = TILE / 2 + 2 * HALO;
    static_assert(SIDE >= TILE + 4, "level 0 must fit");
    float pulled[COARSEST + 1][SHARE][SIDE][SIDE];

    // Passes go to and fro between a level's own buffer and that of level 0. Each spoils one more ring of the halo.
    __device__ void pull(const View& pyramid) {
        for (int index = COARSEST; index >= 0; --index) {
            const View here = level(pyramid, index);
            const int side = (TILE >> index) + 2 * halo(index), last = index ? RELAXATIONS : 0;
            for (int pass = 0; pass <= last; ++pass) {
                const int target = (last - pass) % 2 ? 0 : index, source = index - target;
                each(SHARE, side * side, [&](int plane, int place) {
                    const int row = place / side, column = place % side;
                    const int y = clamp(top(index) + row, 0, here.rows - 1);
                    const int x = clamp(left(index) + column, 0, here.columns - 1);
                    float guess = 0;
                    if (!pass)
                        guess = index == COARSEST ? start(here, plane, y, x) : enlarged(index + 1, plane, y, x, 2);
                    for (int n = 0; pass && n < 9; ++n) {
                        const int near_row = clamp(y + n / 3 - 1, 0, here.rows - 1) - top(index);
                        const int near_column = clamp(x + n % 3 - 1, 0, here.columns - 1) - left(index);
                        const float* line = pulled[source][plane][clamp(near_row, 0, side - 1)];
                        guess += line[clamp(near_column, 0, side - 1)] / 9;
                    }
                    const float share = here(weight(plane), y, x), mean = here(plane, y, x) / fmaxf(share, 1e-6f);
                    pulled[target][plane][row][column] = mix(guess, mean, fminf(share / ENOUGH_KNOWN, 1));
                });
                __syncthreads();
            }
        }
    }

    // After `pull`, in the tile.
    __device__ float at(int index, int plane, int y, int x) const {
        return pulled[index][plane][y - top(index)][x - left(index)];
    }

    __device__ float enlarged(int index, int plane, int y, int x, int factor) const {
        return bilinear(rescaled(y, 1.f / factor), rescaled(x, 1.f / factor),
                        [&](int row, int column) { return at(index, plane, row, column); });
    }

    // Nearby colour, or grey where nothing is known.
    __device__ static float start(const View& coarsest, int plane, int y, int x) {
        return (pooled(coarsest, plane, y, x, 1) + 128e-9f) / (pooled(coarsest, weight(plane), y, x, 1) + 1e-9f);
    }

    __device__ static int weight(int plane) { return plane ? WHOLE : SHARE; }
    __device__ static int halo(int index) { return index ? HALO : 2; }
    __device__ static int top(int index) { return (tile_top() >> index) - halo(index); }
    __device__ static int left(int index) { return (tile_left() >> index) - halo(index); }
};
