/* Compresses the file that is named, in memory at each level and then as a gzip file, and restores it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

enum { ROOM = 1 << 22 };
static unsigned char original[ROOM], packed[2 * ROOM], restored[ROOM];

int main(int count, char **arguments) {
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file) return 2;
  uLong size = fread(original, 1, ROOM, file);
  fclose(file);
  for (int level = 0; level <= 9; level++) {
    uLongf packed_size = sizeof packed, restored_size = sizeof restored;
    memset(restored, 0, size);
    if (compress2(packed, &packed_size, original, size, level) != Z_OK) return 1;
    if (uncompress(restored, &restored_size, packed, packed_size) != Z_OK) return 1;
    if (restored_size != size || memcmp(original, restored, size)) return 1;
    printf("level %d: %lu to %lu bytes, crc %lx\n", level, size, packed_size, crc32(0, packed, packed_size));
    packed[packed_size / 2] ^= 0x55;
    printf("damaged: %s\n", zError(uncompress(restored, &restored_size, packed, packed_size)));
  }
  gzFile archive = gzopen("workout.gz", "wb");
  gzprintf(archive, "%lu bytes, %s, %.3f\n", size, "then the file", size / 7.0);
  gzwrite(archive, original, size);
  gzclose(archive);
  char line[100];
  archive = gzopen("workout.gz", "rb");
  printf("%s", gzgets(archive, line, sizeof line));
  int restored_size = gzread(archive, restored, ROOM);
  printf("%d bytes, adler %lx\n", restored_size, adler32(1, restored, restored_size));
  gzclose(archive);
  return remove("workout.gz") || memcmp(original, restored, size);
}
