// Usage: calve_inflate FILE...
// Inflates the blocks of Avro files on one core, and prints the seconds that libdeflate took and
// the records that the blocks hold. Reading the files is not counted.

#include <libdeflate.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#include "avro/cursor.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kMagicSize = 4;
constexpr int64_t kSyncSize = 16;
constexpr size_t kLargestBlock = size_t{1} << 20;

// None where the file is damaged.
std::vector<std::string_view> FindBlocks(std::string_view file, int64_t& records) {
  calve::avro::Cursor cursor(file);
  cursor.Fixed(kMagicSize);
  cursor.ForEachItem([&] {
    cursor.Bytes();
    cursor.Bytes();
  });
  const std::string_view sync = cursor.Fixed(kSyncSize);
  std::vector<std::string_view> blocks;
  while (cursor.remaining() > 0) {
    records += cursor.Long();
    blocks.push_back(cursor.Bytes());
    if (cursor.Fixed(kSyncSize) != sync) return {};
  }
  return blocks;
}

}  // namespace

int main(int argc, char** argv) {
  libdeflate_decompressor* const inflater = libdeflate_alloc_decompressor();
  std::vector<char> out(kLargestBlock);
  std::chrono::duration<double> spent{0};
  int64_t records = 0;
  for (int i = 1; i < argc; ++i) {
    std::ostringstream file;
    file << std::ifstream(argv[i], std::ios::binary).rdbuf();
    const std::vector<std::string_view> blocks = FindBlocks(file.view(), records);
    bool sound = !blocks.empty();
    const auto start = Clock::now();
    for (const std::string_view block : blocks) {
      size_t size = 0;
      sound = sound && libdeflate_deflate_decompress(inflater, block.data(), block.size(),
                                                     out.data(), out.size(), &size) == 0;
    }
    spent += Clock::now() - start;
    if (!sound) {
      std::cerr << argv[i] << " is not an Avro file of deflated blocks up to 1 MiB\n";
      return 1;
    }
  }
  libdeflate_free_decompressor(inflater);
  std::cout << spent.count() << ' ' << records << '\n';
  return 0;
}
