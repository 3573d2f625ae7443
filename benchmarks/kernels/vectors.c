// Array kernels for vectors.py. No pointer is `restrict`, so each compiler must test for overlap.

#include <math.h>
#include <stdint.h>

void brighten(uint8_t *out, const uint8_t *in, int gain, long n) {
  for (long i = 0; i < n; i++) {
    int level = in[i] + gain;
    out[i] = level > 255 ? 255 : level < 0 ? 0 : level;
  }
}

void blend(uint8_t *out, const uint8_t *a, const uint8_t *b, uint8_t alpha, long n) {
  for (long i = 0; i < n; i++) out[i] = (a[i] * alpha + b[i] * (255 - alpha)) >> 8;
}

void upper_case(uint8_t *text, long n) {
  for (long i = 0; i < n; i++) text[i] = text[i] >= 'a' && text[i] <= 'z' ? text[i] - 32 : text[i];
}

long count_byte(const uint8_t *text, uint8_t wanted, long n) {
  long count = 0;
  for (long i = 0; i < n; i++)
    if (text[i] == wanted) count++;
  return count;
}

int byte_distance(const uint8_t *a, const uint8_t *b, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += __builtin_abs(a[i] - b[i]);
  return total;
}

void grey(uint8_t *out, const uint8_t *rgb, long n) {
  for (long i = 0; i < n; i++) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

void normalise(float *out, const uint8_t *in, float scale, long n) {
  for (long i = 0; i < n; i++) out[i] = in[i] * scale - 1.0f;
}

void quantise(int16_t *out, const float *in, long n) {
  for (long i = 0; i < n; i++) {
    float x = in[i] * 32768.0f;
    out[i] = (int16_t)(x > 32767.0f ? 32767.0f : x < -32768.0f ? -32768.0f : x);
  }
}

int dot_shorts(const int16_t *a, const int16_t *b, int n) {
  unsigned total = 0;
  for (int i = 0; i < n; i++) total += a[i] * b[i];
  return total;
}

void mix_bits(uint32_t *out, const uint32_t *in, long n) {
  for (long i = 0; i < n; i++) {
    uint32_t x = in[i];
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    out[i] = x ^ x >> 16;
  }
}

int largest(const int32_t *a, long n) {
  int best = INT32_MIN;
  for (long i = 0; i < n; i++)
    if (a[i] > best) best = a[i];
  return best;
}

long sum_ints(const int32_t *a, long n) {
  long total = 0;
  for (long i = 0; i < n; i++) total += a[i];
  return total;
}

void differences(int64_t *out, const int64_t *in, long n) {
  for (long i = 1; i < n; i++) out[i - 1] = in[i] - in[i - 1];
}

void saxpy(float *y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

float dot_floats(const float *a, const float *b, long n) {
#pragma clang fp reassociate(on)
  float total = 0;
  for (long i = 0; i < n; i++) total += a[i] * b[i];
  return total;
}

void leaky_relu(float *out, const float *in, long n) {
  for (long i = 0; i < n; i++) {
    if (in[i] > 0)
      out[i] = in[i];
    else
      out[i] = 0.01f * in[i];
  }
}

void reverse(float *out, const float *in, long n) {
  for (long i = 0; i < n; i++) out[i] = in[n - 1 - i];
}

void polynomial(double *out, const double *in, long n) {
  for (long i = 0; i < n; i++) {
    double x = in[i];
    out[i] = (((0.2 * x + 0.25) * x - 0.5) * x + 1.5) * x + 3.0;
  }
}

void hypotenuse(double *out, const double *a, const double *b, long n) {
  for (long i = 0; i < n; i++) out[i] = sqrt(a[i] * a[i] + b[i] * b[i]);
}

void heat(double *out, const double *in, int rows, int columns) {
  for (int i = 1; i < rows - 1; i++)
    for (int j = 1; j < columns - 1; j++)
      out[i * columns + j] = 0.25 * (in[(i - 1) * columns + j] + in[(i + 1) * columns + j] +
                                     in[i * columns + j - 1] + in[i * columns + j + 1]);
}

void matrix_product(double *c, const double *a, const double *b, long n) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void sigmoid(float *out, const float *in, long n) {
  for (long i = 0; i < n; i++) out[i] = 1.0f / (1.0f + expf(-in[i]));
}
