// What one frame shows by itself: its known pixels, a smooth guess for the others, and how busy it is.
//
// Here and in the rest of the restorer's step, a tile is of the half-size picture, and values are in 8-bit levels.

// The planes of a luma. The second is 1 where a frame's pixel is known, and in a memory it is the precision.
enum LumaPlane { VALUE, KNOWN, PRECISION = KNOWN };
enum DetailPlane { DETAIL_SQUARES, DETAIL_SHARE, DETAIL_PLANES };
constexpr int COARSE_LEVEL = 3;

// One of the four full-size pixels under a half-size one.
__device__ inline float& phase_of(const View& full, int plane, int phase, int y, int x) {
    return full(plane, 2 * y + phase / 2, 2 * x + phase % 2);
}

KERNEL sight_gather(View now, View matte, View luma, View sums) {
    each_pixel(now, [&](int y, int x) {
        float total = 0, share = 0, most = 0;
        for (int phase = 0; phase < 4; ++phase) {
            const float known = phase_of(luma, KNOWN, phase, y, x) = phase_of(matte, 1, phase, y, x) < HIDDEN;
            total += now(phase, y, x) * 255 * known / 4;
            share += known / 4;
            most = fmaxf(most, phase_of(matte, 1, phase, y, x));
        }
        sums(0, y, x) = total;
        for (int k = 0; k < 2; ++k) sums(1 + k, y, x) = now(4 + k, y, x) * (most < TINTED) * 255;
        sums(PushPull::WHOLE, y, x) = most < TINTED;
        sums(PushPull::SHARE, y, x) = share;
    });
    halve_tile(sums, COARSEST);
}

// Fills the holes, and builds the pyramid for motion. `detail` is per square.
KERNEL sight_fill(View now, View sums, View luma, View chroma, View coarse, View pyramid, View detail) {
    __shared__ PushPull smooth;
    smooth.pull(sums);
    cell_sums<SQUARE, DETAIL_PLANES>(now, detail, 0, [&](int y, int x, float* terms) {
        const float share = sums(PushPull::SHARE, y, x), whole = sums(PushPull::WHOLE, y, x);
        for (int k = 0; k < 3; ++k) coarse(k, y, x) = smooth.enlarged(COARSE_LEVEL, k, y, x, 1 << COARSE_LEVEL);
        for (int k = 0; k < 2; ++k) chroma(k, y, x) = whole ? now(4 + k, y, x) * 255 : smooth.at(0, 1 + k, y, x);
        for (int phase = 0; phase < 4; ++phase) {
            const float known = phase_of(luma, KNOWN, phase, y, x);
            const float value = phase_of(luma, VALUE, phase, y, x) =
                known ? now(phase, y, x) * 255 : smooth.enlarged(0, 0, 2 * y + phase / 2, 2 * x + phase % 2, 2);
            terms[DETAIL_SQUARES] += squared(value - coarse(0, y, x)) * known / (BLOCK * BLOCK);
        }
        terms[DETAIL_SHARE] = share / (SQUARE * SQUARE);
        pyramid(VALUE, y, x) = halved(luma, VALUE, y, x);
        pyramid(KNOWN, y, x) = share;
    });
    halve_tile(pyramid, MOTION_LEVELS - 1);
}

// The root mean square of the detail around, and how precise the smooth guess is likely to be.
KERNEL sight_measure(View detail, View texture, View precision) {
    __shared__ Around<DETAIL_PLANES> sums;
    __shared__ Around<2> measures;
    sums.gather(detail, [&](int plane, int y, int x) { return pooled(detail, plane, y, x, 2); });
    measures.gather(detail, [&](int plane, int y, int x) {
        const float variance = sums(DETAIL_SQUARES, y, x) / (sums(DETAIL_SHARE, y, x) + 1e-6f);
        const float depth = squared(1 - detail(DETAIL_SHARE, y, x));
        return plane == 0 ? sqrtf(variance) + 1 : 1 / (6 + 3 * variance + 400 * squared(depth));
    });
    each_pixel(texture, [&](int y, int x) {
        texture(0, y, x) = measures.enlarged(0, y, x);
        precision(0, y, x) = measures.enlarged(1, y, x);
    });
}
