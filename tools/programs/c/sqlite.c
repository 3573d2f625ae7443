/* Runs each line of the file that is named as SQL, on a database in memory. */
#include <stdio.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "null", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(int count, char **arguments) {
  FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
  sqlite3 *database;
  if (!file || sqlite3_open(":memory:", &database) != SQLITE_OK) return 2;
  for (char line[1000]; fgets(line, sizeof line, file);)
    if (sqlite3_exec(database, line, print_row, NULL, NULL) != SQLITE_OK) printf("error: %s\n", sqlite3_errmsg(database));
  fclose(file);
  return sqlite3_close(database);
}
