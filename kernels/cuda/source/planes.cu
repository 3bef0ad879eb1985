// Moving samples between pictures and the networks' planes.

OPERATION copy(View source, View out) {
    each_pixel(out, [&](int y, int x) {
        if (source.type == INT32 && out.type == INT32)  // A float would lose low bits.
            *(int*)out.address(blockIdx.z, y, x) = *(int*)source.address(blockIdx.z, y, x);
        else
            out.set(blockIdx.z, y, x, source.get(blockIdx.z, y, x));
    });
}

// Of contiguous memory, a chunk to each thread.
OPERATION copy_bytes(View source, View out) {
    struct alignas(CHUNK) Chunk {
        char bytes[CHUNK];
    };
    const bool aligned = ((unsigned long long)source.data | (unsigned long long)out.data) % CHUNK == 0;
    each(THREADS, [&](int lane) {
        const int first = (blockIdx.x * THREADS + lane) * CHUNK, count = min(CHUNK, out.columns - first);
        if (aligned && count == CHUNK)
            *(Chunk*)out.address(0, 0, first) = *(const Chunk*)source.address(0, 0, first);
        else
            for (int at = first; at < first + count; ++at) *out.address(0, 0, at) = *source.address(0, 0, at);
    });
}

OPERATION assign(View out, float value) {
    each_pixel(out, [&](int y, int x) { out.set(blockIdx.z, y, x, value); });
}

OPERATION accumulate(View source, View out, float gain, float keep) {
    each_pixel(out, [&](int y, int x) {
        out(blockIdx.z, y, x) = out(blockIdx.z, y, x) * keep + source.get(blockIdx.z, y, x) * gain;
    });
}

OPERATION unshade(View plane, float slope, float offset, int peak, int step) {
    each_pixel(plane, [&](int y, int x) {
        plane.set(y, x, rintf(clamp(plane.get(y, x) * slope + offset, 0.f, (float)peak) / step) * step);
    });
}

OPERATION overlay(View plane, View clearness, View paint, float scale, int peak, int step) {
    each_pixel(plane, [&](int y, int x) {
        const float mixed = rintf(plane.get(y, x) * (clearness.get(y, x) * scale)) + paint.get(y, x);
        plane.set(y, x, floorf(fminf(mixed, (float)peak) / step) * step);
    });
}

// Both resizes count in whole fractions of a pixel: a float position is too coarse at the far side of a large picture.
OPERATION resize_bilinear(View source, View out, float gain) {
    each_pixel(out, [&](int y, int x) {
        const int down = (2 * y + 1) * source.rows + out.rows, across = (2 * x + 1) * source.columns + out.columns;
        const int top = down / (2 * out.rows) - 1, left = across / (2 * out.columns) - 1;
        const float value =
            bilinear(down % (2 * out.rows) / (2.f * out.rows), across % (2 * out.columns) / (2.f * out.columns),
                     [&](int row, int column) { return source.nearest(0, top + row, left + column); });
        out.set(y, x, value * gain);
    });
}

// The share of pixel `to`, of `to_count` in a row, that pixel `from` of `from_count` covers.
__device__ inline float coverage(int from, int from_count, int to, int to_count) {
    return (min((from + 1) * to_count, (to + 1) * from_count) - max(from * to_count, to * from_count)) /
           (float)from_count;
}

OPERATION resize_area(View source, View out, float gain) {
    each_pixel(out, [&](int y, int x) {
        float sum = 0;
        for (int row = y * source.rows / out.rows; row * out.rows < (y + 1) * source.rows; ++row) {
            float line = 0;
            for (int column = x * source.columns / out.columns; column * out.columns < (x + 1) * source.columns;
                 ++column)
                line += source.get(row, column) * coverage(column, source.columns, x, out.columns);
            sum += line * coverage(row, source.rows, y, out.rows);
        }
        out.set(y, x, sum * gain);
    });
}

// The same with a block to each pixel of `out`, for pixels that cover many.
OPERATION resize_by_blocks(View source, View out, float gain) {
    __shared__ float lanes[1][THREADS];
    const int y = blockIdx.y, x = blockIdx.x;
    const int top = y * source.rows / out.rows, rows = ((y + 1) * source.rows - 1) / out.rows + 1 - top;
    const int left = x * source.columns / out.columns;
    const int columns = ((x + 1) * source.columns - 1) / out.columns + 1 - left;
    block_sums(lanes, rows * columns, [&](int index, float* sum) {
        const int row = top + index / columns, column = left + index % columns;
        *sum += source.get(row, column) * coverage(row, source.rows, y, out.rows) *
                coverage(column, source.columns, x, out.columns);
    });
    each(1, [&](int) { out.set(y, x, lanes[0][0] * gain); });
}

// `across` and `down` are luma pixels per chroma sample.
OPERATION pack(View luma, View u, View v, View out, int left, int top, int across, int down, float gain) {
    each_pixel(out, [&](int y, int x) {
        float u_sum = 0, v_sum = 0;
        for (int phase = 0; phase < 4; ++phase) {
            const int row = clamp(top + 2 * y + phase / 2, 0, luma.rows - 1);
            const int column = clamp(left + 2 * x + phase % 2, 0, luma.columns - 1);
            out(phase, y, x) = luma.get(row, column) * gain;
            u_sum += u.nearest(0, row / down, column / across);
            v_sum += v.nearest(0, row / down, column / across);
        }
        out(4, y, x) = u_sum / 4 * gain;
        out(5, y, x) = v_sum / 4 * gain;
    });
}

OPERATION composite(View packed, View hole, View luma, View u, View v, int left, int top, int across, int down,
                    int bits, int shift) {
    each_pixel(hole, [&](int y, int x) {
        if (!hole.is_set(y, x)) return;
        auto sample = [&](int plane) {
            return clamp(rintf(packed(plane, y, x) * (255 << (bits - 8))), 0.f, (1 << bits) - 1.f) * (1 << shift);
        };
        for (int phase = 0; phase < 4; ++phase) {
            const int row = top + 2 * y + phase / 2, column = left + 2 * x + phase % 2;
            if (!luma.holds(row, column)) continue;
            luma.set(row, column, sample(phase));
            if (row % down || column % across || !u.holds(row / down, column / across)) continue;
            u.set(row / down, column / across, sample(4));
            v.set(row / down, column / across, sample(5));
        }
    });
}
