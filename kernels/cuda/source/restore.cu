// The restorer's input, and the use of its answer. `kernels/cpu/restore/planes.py` describes their planes.

enum InputPlane { SMOOTH = 0, BURNED = 6, MATTE = 12, MEMORIES = 20, COARSE = 60, TEXTURE = 63 };
enum MemoryPlane { TRUST = 6, MEMORY_PLANES = 10 };
enum AnswerPlane { MEMORY_LOGIT = 0, BURNED_LOGIT = 4, CORRECTION = 8 };
constexpr int MEMORY_COUNT = (COARSE - MEMORIES) / MEMORY_PLANES;
static_assert(TEXTURE + 1 == RESTORE_PLANES && CORRECTION + 6 == RESTORE_ANSWERS, "the network has other planes");

__device__ inline float eased(float difference, float unit) {
    return difference / (unit + fabsf(difference) / EASED_LIMIT);
}

__device__ inline float plain(float value) { return value / (1 - fabsf(value) / EASED_LIMIT); }
__device__ inline float odds(float logit) { return expf(clamp(2 * logit, -LARGEST_LOGIT, LARGEST_LOGIT)); }

// One of the six planes that a picture would have if it were packed.
__device__ inline float as_packed(const View& luma, const View& chroma, int plane, int y, int x) {
    return plane < 4 ? phase_of(luma, VALUE, plane, y, x) : chroma(plane - 4, y, x);
}

KERNEL lay_out_frame(View now, View matte, View luma, View chroma, View coarse, View texture, View out) {
    each_pixel(out, [&](int y, int x) {
        const float unit = texture(0, y, x);
        for (int plane = 0; plane < 6; ++plane) {
            const float smooth = as_packed(luma, chroma, plane, y, x);
            out(SMOOTH + plane, y, x) = eased(smooth - coarse(max(plane - 3, 0), y, x), unit);
            out(BURNED + plane, y, x) = eased(now(plane, y, x) * 255 - smooth, unit);
        }
        for (int k = 0; k < 8; ++k) out(MATTE + k, y, x) = phase_of(matte, k / 4, k % 4, y, x);
        for (int k = 0; k < 3; ++k) out(COARSE + k, y, x) = coarse(k, y, x) / 64 - 2;
        out(TEXTURE, y, x) = logf(unit) - 2;
    });
}

KERNEL lay_out_memory(View now, View now_chroma, View texture, View luma, View chroma, View out, int memory) {
    const int first = MEMORIES + MEMORY_PLANES * memory;
    each_pixel(out, [&](int y, int x) {
        for (int plane = 0; plane < 6; ++plane) {
            const float precision = phase_of(luma, PRECISION, plane < 4 ? plane : 0, y, x);
            const float difference = as_packed(luma, chroma, plane, y, x) - as_packed(now, now_chroma, plane, y, x);
            out(first + plane, y, x) = precision > 0 ? eased(difference, texture(0, y, x)) : 0;
            if (plane < 4) out(first + TRUST + plane, y, x) = 2 * sqrtf(sqrtf(precision));
        }
    });
}

KERNEL blend(View planes, View answer, View luma, View chroma, View texture, View out) {
    each_pixel(out, [&](int y, int x) {
        const float unit = texture(0, y, x);
        float favour[MEMORY_COUNT];
        for (int k = 0; k < MEMORY_COUNT; ++k) favour[k] = odds(answer(MEMORY_LOGIT + k, y, x));
        for (int plane = 0; plane < 6; ++plane) {
            float total = 0, weights = 4 / squared(unit);
            for (int memory = 0; memory < MEMORY_COUNT; ++memory) {
                const int first = MEMORIES + MEMORY_PLANES * memory;
                // A cell's chroma is trusted no more than any of its luma.
                float trust = planes(first + TRUST + plane % 4, y, x);
                for (int k = 0; plane >= 4 && k < 4; ++k) trust = fminf(trust, planes(first + TRUST + k, y, x));
                const float weight = favour[memory] * squared(squared(trust));
                total += weight * plain(planes(first + plane, y, x));
                weights += weight;
            }
            float change = total / weights;
            if (plane < 4) {
                const float through = odds(answer(BURNED_LOGIT + plane, y, x));
                change = mix(change, plain(planes(BURNED + plane, y, x)), through / (through + 50));
            }
            change += answer(CORRECTION + plane, y, x);
            out(plane, y, x) = clamp((as_packed(luma, chroma, plane, y, x) + unit * change) / 255, 0.f, 1.f);
        }
    });
}
