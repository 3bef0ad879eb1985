// Resampling a plane along a mesh.

// OpenCV's bicubic, whose lobes are deep enough to keep fine detail.
__device__ inline float bicubic_weight(float distance) {
    const float d = fabsf(distance);
    return d <= 1 ? (1.25f * d - 2.25f) * d * d + 1 : ((-0.75f * d + 3.75f) * d - 6) * d + 3;
}

OPERATION warp(View source, View mesh, View out, float feather, int peak, int step) {
    each_pixel(out, [&](int y, int x) {
        auto place = [&](int axis) {
            return bilinear(rescaled(y + MESH_STEP, 1.f / MESH_STEP), rescaled(x + MESH_STEP, 1.f / MESH_STEP),
                            [&](int row, int column) { return mesh.nearest(axis, row, column); });
        };
        const float across = clamp(place(0), -4.f, source.columns + 3.f), down = clamp(place(1), -4.f, source.rows + 3.f);
        const int left = (int)floorf(across), top = (int)floorf(down);
        float value = 0;
        for (int row = top - 1; row < top + 3; ++row)
            for (int column = left - 1; column < left + 3; ++column)
                value += source.nearest(0, row, column) * bicubic_weight(row - down) * bicubic_weight(column - across);
        value = clamp(value, 0.f, (float)peak);
        if (feather > 0) {
            const float depth = fminf(fminf(across, source.columns - 1 - across), fminf(down, source.rows - 1 - down));
            value = mix(out.get(y, x), value, clamp((depth + 1) / feather, 0.f, 1.f));
        }
        out.set(y, x, floorf(rintf(value) / step) * step);
    });
}
