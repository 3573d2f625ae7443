#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <variant>

using Either = std::variant<int, std::string>;
int guard(std::function<Either()> body);

int main() {
  std::cout << guard(nullptr) << ' ' << guard([] { return Either(7); }) << '\n';
  try {
    guard([] { return Either("text"); });
  } catch (const std::runtime_error &outer) {
    try {
      std::rethrow_if_nested(outer);
    } catch (const std::bad_variant_access &inner) {
      std::cout << outer.what() << ": " << inner.what() << '\n';
    }
  }
  return 3;
}
