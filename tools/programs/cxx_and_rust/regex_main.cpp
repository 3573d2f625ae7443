#include <iostream>
#include <string>

std::string swap_words(const std::string &text);

int main(int, char **argv) {
  for (std::string line; std::getline(std::cin, line);) std::cout << swap_words(line + argv[2]) << '\n';
}
