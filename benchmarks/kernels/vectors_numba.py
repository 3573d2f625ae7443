"""The kernels of vectors.c for Numba, with its default of no bounds checks."""

import numpy as np
from numba import float32, int16, int32, njit, uint32

# As C allows: a product and a sum may be fused, and a division by zero is not tested for.
kernel = njit(fastmath={"contract"}, error_model="numpy")


@kernel
def brighten(out, pixels, gain, n):
    for i in range(n):
        out[i] = min(max(int32(pixels[i] + gain), int32(0)), int32(255))


@kernel
def blend(out, a, b, alpha, n):
    for i in range(n):
        out[i] = (a[i] * alpha + b[i] * (255 - alpha)) >> 8


@kernel
def upper_case(text, n):
    for i in range(n):
        text[i] = text[i] - 32 if 97 <= text[i] <= 122 else text[i] + 0


@kernel
def count_byte(text, wanted, n):
    count = 0
    for i in range(n):
        count += text[i] == wanted
    return count


@kernel
def byte_distance(a, b, n):
    total = int32(0)
    for i in range(n):
        total = int32(total + abs(int32(a[i]) - int32(b[i])))
    return total


@kernel
def grey(out, rgb, n):
    for i in range(n):
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8


@kernel
def normalise(out, pixels, scale, n):
    for i in range(n):
        out[i] = float32(pixels[i]) * scale - float32(1)


@kernel
def quantise(out, samples, n):
    for i in range(n):
        out[i] = int16(min(max(samples[i] * float32(32768), float32(-32768)), float32(32767)))


@kernel
def dot_shorts(a, b, n):
    total = int32(0)
    for i in range(n):
        total = int32(total + a[i] * b[i])
    return total


@kernel
def mix_bits(out, words, n):
    for i in range(n):
        x = words[i]
        x = uint32((x ^ x >> 16) * 0x7FEB352D)
        x = uint32((x ^ x >> 15) * 0x846CA68B)
        out[i] = x ^ x >> 16


@kernel
def largest(a, n):
    best = int32(-(2**31))
    for i in range(n):
        best = max(best, a[i])
    return best


@kernel
def sum_ints(a, n):
    total = 0
    for i in range(n):
        total += a[i]
    return total


@kernel
def differences(out, a, n):
    for i in range(n - 1):
        out[i] = a[i + 1] - a[i]


@kernel
def saxpy(y, x, a, n):
    for i in range(n):
        y[i] += a * x[i]


@njit(fastmath={"contract", "reassoc"})
def dot_floats(a, b, n):
    total = float32(0)
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def leaky_relu(out, x, n):
    for i in range(n):
        out[i] = x[i] if x[i] > 0 else float32(0.01) * x[i]


@kernel
def reverse(out, x, n):
    for i in range(n):
        out[i] = x[n - 1 - i]


@kernel
def sigmoid(out, x, n):
    for i in range(n):
        out[i] = float32(1) / (float32(1) + np.exp(-x[i]))


@kernel
def polynomial(out, values, n):
    for i in range(n):
        x = values[i]
        out[i] = (((0.2 * x + 0.25) * x - 0.5) * x + 1.5) * x + 3.0


@kernel
def hypotenuse(out, a, b, n):
    for i in range(n):
        out[i] = np.sqrt(a[i] * a[i] + b[i] * b[i])


@kernel
def heat(out, grid, rows, columns):
    out, grid = out[: rows * columns].reshape(rows, columns), grid[: rows * columns].reshape(rows, columns)
    for i in range(rows - 2):
        for j in range(columns - 2):
            out[i + 1, j + 1] = 0.25 * (
                grid[i, j + 1] + grid[i + 2, j + 1] + grid[i + 1, j] + grid[i + 1, j + 2]
            )


@kernel
def matrix_product(c, a, b, n):
    c, a, b = c[: n * n].reshape(n, n), a[: n * n].reshape(n, n), b[: n * n].reshape(n, n)
    for i in range(n):
        for k in range(n):
            for j in range(n):
                c[i, j] += a[i, k] * b[k, j]
