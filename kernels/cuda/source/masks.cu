// Stroke masks, and the comparisons that spare the networks their work.

OPERATION novelty(View now, View before, View seen, View out) {
    cell_sums<CELL, 1>(now, out, 0, [&](int y, int x, float* count) {
        const float value = now.get(y, x);
        *count = fabsf(now.nearest(0, y, x + 1) - value) > SHARP_EDGE && fabsf(seen.get(y, x) - value) > CHANGED &&
                 fabsf(before.get(y, x) - value) <= STEADY;
    });
}

OPERATION difference(View first, View second, View hole, View out) {
    cell_sums<CELL, 1>(hole, out, 0, [&](int y, int x, float* mean) {
        float gap = 0;
        for (int plane = 0; plane < 6; ++plane) gap += fabsf(first(plane, y, x) - second(plane, y, x));
        *mean = hole.is_set(y, x) ? 0 : gap / (6 * CELL * CELL);
    });
}

OPERATION threshold(View source, View out, float level) {
    each_pixel(out, [&](int y, int x) {
        if (source.get(blockIdx.z, y, x) > level) out.set(blockIdx.z, y, x, 1);
    });
}

OPERATION widen(View strokes, View out, int radius) {
    each_pixel(out, [&](int y, int x) {
        const int top = 2 * y, bottom = min(top + 1, strokes.rows - 1);
        const int left = 2 * x, right = min(left + 1, strokes.columns - 1);
        if (top > bottom || left > right) return;
        for (int row = top - radius; row <= bottom + radius; ++row)
            for (int column = left - radius; column <= right + radius; ++column) {
                const int dy = row - clamp(row, top, bottom), dx = column - clamp(column, left, right);
                if (dy * dy + dx * dx <= radius * (radius + 1) && strokes.is_set(row, column)) return out.set(y, x, 1);
            }
    });
}

// One block per run.
OPERATION match(View luma, View pattern, View strokes, View out, float gain, float darkest, float brightest,
                int cell) {
    __shared__ float lanes[MATCH_SUMS][THREADS];
    block_sums(lanes, strokes.rows * cell, [&](int index, float* sums) {
        const int y = index / cell, x = blockIdx.x * cell + index % cell;
        if (!strokes.is_set(y, x)) return;
        const float now = luma.get(y, x), then = pattern.get(y, x);
        for (int below = 0; below < 2; ++below) {
            const int row = y + below, column = x + 1 - below;
            if (!strokes.is_set(row, column)) continue;
            const float t = (pattern.get(row, column) - then) * gain, g = (luma.get(row, column) - now) * gain;
            sums[0] += t * g;
            sums[1] += t * t;
            sums[2] += g * g;
        }
        if (then * gain < darkest || then * gain > brightest) return;
        sums[3] += 1;
        sums[4] += fabsf(now - then) * gain <= INK_TOLERANCE;
    });
    each(MATCH_SUMS, [&](int k) { out.set(blockIdx.x, k, lanes[k][0]); });
}
