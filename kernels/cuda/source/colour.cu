// Between RGB and 8-bit 4:4:4 YUV, in BT.709 with limited range. `rgb` is a view of (rows, columns, 3).

constexpr float LUMA_GREEN = 1 - LUMA_RED - LUMA_BLUE, LUMA_SCALE = 219.f / 255;
constexpr float U_SCALE = 112.f / 255 / (1 - LUMA_BLUE), V_SCALE = 112.f / 255 / (1 - LUMA_RED);

OPERATION from_rgb(View rgb, View luma, View u, View v) {
    each_pixel(luma, [&](int y, int x) {
        const float red = rgb.get(y, x, 0), green = rgb.get(y, x, 1), blue = rgb.get(y, x, 2);
        const float light = LUMA_RED * red + LUMA_GREEN * green + LUMA_BLUE * blue;
        luma.set(y, x, 16 + light * LUMA_SCALE);
        u.set(y, x, 128 + (blue - light) * U_SCALE);
        v.set(y, x, 128 + (red - light) * V_SCALE);
    });
}

OPERATION to_rgb(View luma, View u, View v, View old_luma, View old_u, View old_v, View rgb) {
    each_pixel(luma, [&](int y, int x) {
        if (luma.get(y, x) == old_luma.get(y, x) && u.get(y, x) == old_u.get(y, x) && v.get(y, x) == old_v.get(y, x))
            return;
        const float light = (luma.get(y, x) - 16) / LUMA_SCALE;
        const float red = light + (v.get(y, x) - 128) / V_SCALE, blue = light + (u.get(y, x) - 128) / U_SCALE;
        rgb.set(y, x, 0, red);
        rgb.set(y, x, 1, (light - LUMA_RED * red - LUMA_BLUE * blue) / LUMA_GREEN);
        rgb.set(y, x, 2, blue);
    });
}
