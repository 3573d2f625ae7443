#include <atomic>
#include <iostream>

extern std::atomic<long> total;
long spawn();

int main() {
  for (int turn = 0; turn < 20; turn++) std::cout << spawn() << ' ' << total << '\n';
}
