// The reader's own program in docs/cxx.md.
#include <iostream>
#include <stdexcept>

int main(int argc, char **argv) {
    try {
        throw std::runtime_error(argv[argc - 1]);
    } catch (const std::exception &error) {
        std::cout << error.what() << "\n";
        return argc == 3 ? 0 : 1;
    }
}
