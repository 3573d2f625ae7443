#include <iostream>
#include <map>
#include <string>
#include <vector>

std::map<int, std::string> by_count(std::vector<std::string> words);

int main() {
  std::vector<std::string> words;
  for (int n = 0; n < 500; n++) words.push_back("w" + std::to_string(n * n % 37));
  for (auto &[count, text] : by_count(words)) std::cout << count << ' ' << text << '\n';
}
