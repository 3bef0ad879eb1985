// Moving a memory to the present frame, and adding what that frame shows to it.

// Per square, weighted sums of what the frame differs by from a moved memory, and the sum of the weights.
enum ChangePlane { LUMA_CHANGE, U_CHANGE, V_CHANGE, SQUARED_CHANGE, CHANGE_WEIGHT, CHANGE_PLANES };

// A memory is moved in every frame, so it needs a filter that keeps detail. This is one axis of it.
struct Lanczos {
    static constexpr int TAPS = 6, PHASES = 64, BEFORE = TAPS / 2 - 1;
    int first;
    float weights[TAPS];

    __device__ void aim(float offset) {
        const float rounded = rintf(offset * PHASES) / PHASES, whole = floorf(rounded);
        first = (int)whole - BEFORE;
        float total = 0;
        for (int tap = 0; tap < TAPS; ++tap) {
            const float distance = tap - BEFORE - (rounded - whole);
            // Exact at whole offsets, so that a still picture comes through unchanged.
            total += weights[tap] = rounded == whole ? tap == BEFORE : sinc(distance) * sinc(distance / (TAPS / 2));
        }
        for (int tap = 0; tap < TAPS; ++tap) weights[tap] /= total;
    }

    __device__ static float sinc(float x) { return sinf(3.14159265f * x) / (3.14159265f * x); }
};

__device__ inline float moved_sharply(const View& luma, int y, int x, const Lanczos& across, const Lanczos& down) {
    float total = 0;
    for (int row = 0; row < Lanczos::TAPS; ++row) {
        float line = 0;
        for (int column = 0; column < Lanczos::TAPS; ++column)
            line += across.weights[column] * luma.nearest(VALUE, y + down.first + row, x + across.first + column);
        total += down.weights[row] * line;
    }
    return total;
}

// The pyramid that motion is measured on.
KERNEL memory_pyramid(View luma, View pyramid) {
    each_pixel(level(pyramid, 0), [&](int y, int x) {
        const float precision = halved(luma, PRECISION, y, x);
        pyramid(VALUE, y, x) = halved(luma, VALUE, y, x);
        pyramid(KNOWN, y, x) = precision / (precision + 1.f / 30);
    });
    halve_tile(pyramid, MOTION_LEVELS - 1);
}

// What comes from outside the window has no precision.
KERNEL memory_move(View luma, View chroma, View travel, View flow, View out, View out_chroma, View out_travel) {
    __shared__ Lanczos filters[SQUARES][SQUARES][2];
    each_square(flow, 2, [&](int axis, int y, int x) {
        filters[y % SQUARES][x % SQUARES][axis].aim(flow(axis, y, x));
        const Offset squares = offset_at(flow, y, x, 1.f / BLOCK);
        out_travel(axis, y, x) =
            flow(axis, y, x) + travel.nearest(axis, y + (int)rintf(squares.down), x + (int)rintf(squares.across));
    });
    __syncthreads();
    auto precision = [&](int y, int x) { return luma.holds(y, x) ? luma(PRECISION, y, x) : 0; };
    each_pixel(chroma, [&](int y, int x) {
        const Lanczos* filter = filters[y / SQUARE % SQUARES][x / SQUARE % SQUARES];
        const Offset full = offset_at(flow, y / SQUARE, x / SQUARE), half = {full.across / 2, full.down / 2};
        for (int phase = 0; phase < 4; ++phase) {
            const int row = 2 * y + phase / 2, column = 2 * x + phase % 2;
            out(VALUE, row, column) = moved_sharply(luma, row, column, filter[0], filter[1]);
            out(PRECISION, row, column) = shifted(row, column, full, precision);
        }
        for (int k = 0; k < 2; ++k)
            out_chroma(k, y, x) =
                shifted(y, x, half, [&](int row, int column) { return chroma.nearest(k, row, column); });
    });
}

KERNEL memory_compare(View now, View now_chroma, View luma, View chroma, View changes) {
    cell_sums<SQUARE, CHANGE_PLANES>(chroma, changes, 0, [&](int y, int x, float* terms) {
        for (int phase = 0; phase < 4; ++phase) {
            const float weight = phase_of(now, KNOWN, phase, y, x) * phase_of(luma, PRECISION, phase, y, x);
            const float change = phase_of(now, VALUE, phase, y, x) - phase_of(luma, VALUE, phase, y, x);
            terms[LUMA_CHANGE] += weight * change;
            terms[SQUARED_CHANGE] += weight * change * change;
            terms[CHANGE_WEIGHT] += weight;
        }
        for (int k = 0; k < 2; ++k)
            terms[U_CHANGE + k] = terms[CHANGE_WEIGHT] * (now_chroma(k, y, x) - chroma(k, y, x));
    });
}

// Takes the change of light out of a moved memory, and lowers its precision by what still does not fit.
KERNEL memory_relight(View changes, View luma, View chroma) {
    constexpr int MISFIT = SQUARED_CHANGE;
    __shared__ Around<CHANGE_PLANES> near, wide;
    __shared__ Around<MISFIT + 1> fields;
    near.gather(changes, [&](int plane, int y, int x) { return pooled(changes, plane, y, x, 1); });
    wide.gather(changes, [&](int plane, int y, int x) { return pooled(changes, plane, y, x, 3); });
    fields.gather(changes, [&](int plane, int y, int x) {
        const float drift = wide(plane == MISFIT ? LUMA_CHANGE : plane, y, x) / (wide(CHANGE_WEIGHT, y, x) + 1e-4f);
        if (plane != MISFIT) return drift;
        const float weight = near(CHANGE_WEIGHT, y, x) + 1e-4f;
        const float misfit = (near(SQUARED_CHANGE, y, x) + 1e-2f - 2 * drift * near(LUMA_CHANGE, y, x)) / weight;
        return fmaxf(misfit + 1.3f * drift * drift - 1.5f, 0.1f);
    });
    each_pixel(chroma, [&](int y, int x) {
        const float drift = fields.enlarged(LUMA_CHANGE, y, x), misfit = fields.enlarged(MISFIT, y, x);
        for (int k = 0; k < 2; ++k) chroma(k, y, x) += fields.enlarged(U_CHANGE + k, y, x);
        for (int phase = 0; phase < 4; ++phase) {
            float &value = phase_of(luma, VALUE, phase, y, x), &precision = phase_of(luma, PRECISION, phase, y, x);
            value = clamp(value + drift, 0.f, 255.f);
            precision /= 1 + precision * misfit;
        }
    });
}

// Known pixels are mixed into the memory. In the holes it gives way to the smooth guess once that is more precise.
KERNEL memory_merge(View now, View now_chroma, View sums, View guessed, View luma, View chroma, View travel,
                    View out, View out_chroma, View out_travel) {
    each_square(travel, 2, [&](int axis, int y, int x) { out_travel(axis, y, x) = travel(axis, y, x); });
    each_pixel(chroma, [&](int y, int x) {
        const float guess = guessed(0, y, x), whole = sums(PushPull::WHOLE, y, x);
        float kept = 0;
        for (int phase = 0; phase < 4; ++phase) {
            const float known = phase_of(now, KNOWN, phase, y, x), precision = phase_of(luma, PRECISION, phase, y, x);
            const float if_guess = squared(precision) / (squared(precision) + squared(guess));
            const float if_known = precision / (precision + 1 / FRAME_VARIANCE);
            phase_of(out, VALUE, phase, y, x) =
                mix(phase_of(now, VALUE, phase, y, x), phase_of(luma, VALUE, phase, y, x), known ? if_known : if_guess);
            phase_of(out, PRECISION, phase, y, x) = known ? KNOWN_PRECISION : fmaxf(precision, guess);
            kept += (whole ? if_known : if_guess) / 4;
        }
        for (int k = 0; k < 2; ++k) out_chroma(k, y, x) = mix(now_chroma(k, y, x), chroma(k, y, x), kept);
    });
}

// The errors of two fills differ, so their mean flickers less and is nearer the truth.
KERNEL memory_steady(View now, View luma, View chroma, View packed, View out, View out_chroma) {
    each_pixel(chroma, [&](int y, int x) {
        float most = 0;
        for (int phase = 0; phase < 4; ++phase) {
            const float fit = phase_of(luma, PRECISION, phase, y, x) / SHOWN_PRECISION;
            const float share = (1 - phase_of(now, KNOWN, phase, y, x)) * fit * STEADINESS;
            packed(phase, y, x) = mix(packed(phase, y, x), phase_of(luma, VALUE, phase, y, x) / 255, share);
            phase_of(out, VALUE, phase, y, x) = packed(phase, y, x) * 255;
            phase_of(out, PRECISION, phase, y, x) = SHOWN_PRECISION;
            most = fmaxf(most, share);
        }
        for (int k = 0; k < 2; ++k) {
            packed(4 + k, y, x) = mix(packed(4 + k, y, x), chroma(k, y, x) / 255, most);
            out_chroma(k, y, x) = packed(4 + k, y, x) * 255;
        }
    });
}
