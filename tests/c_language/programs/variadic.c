#include <stdarg.h>
#include <stdio.h>

typedef struct { long a; double b; } Mixed;
typedef struct { long a[11]; char last; } Large;
typedef struct { float x, y, z; } Point;
typedef float Quad __attribute__((vector_size(16)));

static void say(const char *format, ...) {
  va_list list, copy;
  char text[300];
  va_start(list, format);
  va_copy(copy, list);
  int size = vsnprintf(0, 0, format, list);
  vsnprintf(text, sizeof text, format, copy);
  va_end(copy);
  va_end(list);
  printf("%d %s\n", size, text);
}

static Mixed walk(double scale, long a, long b, long c, long d, long e, long f, long g, const char *kinds, ...) {
  va_list list;
  va_start(list, kinds);
  for (; *kinds; kinds++) switch (*kinds) {
    case 'i': printf("%d ", va_arg(list, int)); break;
    case 'd': printf("%g ", va_arg(list, double)); break;
    case 'L': printf("%Lg ", va_arg(list, long double)); break;
    case 'w': printf("%ld ", (long)(va_arg(list, __int128) >> 60)); break;
    case 'm': { Mixed it = va_arg(list, Mixed); printf("%ld %g ", it.a, it.b); break; }
    case 'l': { Large it = va_arg(list, Large); printf("%ld %d ", it.a[10], it.last); break; }
    case 'p': { Point it = va_arg(list, Point); printf("%g %g ", it.x, it.z); break; }
    case 'q': printf("%g ", va_arg(list, Quad)[3]); break;
  }
  va_end(list);
  return (Mixed){a + b + c + d + e + f + g, scale};
}

int main(void) {
  void (*volatile indirect)(const char *, ...) = say;
  say("nothing");
  indirect("%d %s %g %d %d %d %d %d %Lf", 1, "two", 3.5, 4, 5, 6, 7, 8, 9.25L);
  say("%g %g %g %g %g %g %g %g %g %g %d", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11);
  Point point = {1, 2, 3};
  Mixed result = walk(0.5, 1, 2, 3, 4, 5, 6, 7, "idLwmlpqppdiw", 1, 2.0, 3.0L, (__int128)9 << 62, (Mixed){4, 5},
                      (Large){{[10] = 6}, 7}, point, (Quad){1, 2, 3, 4}, point, point, 8.0, 9, (__int128)-1 << 70);
  printf("%ld %g\n", result.a, result.b);
}
