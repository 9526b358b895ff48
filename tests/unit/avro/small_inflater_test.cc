#include "avro/small_inflater.h"

#include <gtest/gtest.h>
#include <libdeflate.h>

#include <random>
#include <string>

namespace calve::avro {
namespace {

constexpr size_t kRoom = 16 << 10;

// Skewed bytes, among repeats of every length and distance.
std::string RandomText(std::mt19937& chance) {
  const size_t size = 100 + chance() % 3000;
  const size_t alphabet = 2 + chance() % 255;
  std::string text;
  while (text.size() < size) {
    text += static_cast<char>(255 - std::min(chance() % alphabet, chance() % alphabet));
    if (chance() % 12 != 0) continue;
    const size_t distance = 1 + chance() % (chance() % 2 == 0 ? text.size() : 20) % text.size();
    for (size_t left = chance() % (chance() % 8 == 0 ? 400 : 20); left > 0; --left) {
      text += text[text.size() - distance];
    }
  }
  return text;
}

std::string Deflate(const std::string& text, int level) {
  libdeflate_compressor* const state = libdeflate_alloc_compressor(level);
  std::string out(kRoom, '\0');
  out.resize(libdeflate_deflate_compress(state, text.data(), text.size(), out.data(), out.size()));
  libdeflate_free_compressor(state);
  return out;
}

std::optional<std::string> InflateWithLibrary(const std::string& stream) {
  libdeflate_decompressor* const state = libdeflate_alloc_decompressor();
  std::string out(kRoom, '\0');
  size_t size = 0;
  const libdeflate_result result = libdeflate_deflate_decompress(
      state, stream.data(), stream.size(), out.data(), out.size(), &size);
  libdeflate_free_decompressor(state);
  return result == LIBDEFLATE_SUCCESS ? std::optional(out.substr(0, size)) : std::nullopt;
}

std::optional<std::string> Inflate(SmallInflater& inflater, const std::string& stream,
                                   size_t room = kRoom) {
  const std::string guard(300, '!');
  std::string out = std::string(room, '\0') + guard;
  const std::optional<size_t> size = inflater.Inflate(stream, {out.data(), room});
  EXPECT_TRUE(out.ends_with(guard));
  return size ? std::optional(out.substr(0, *size)) : std::nullopt;
}

TEST(SmallInflater, GivesTheTextOrDeclines) {
  std::mt19937 chance(1);
  SmallInflater inflater;
  int inflated = 0;
  for (int i = 0; i < 600; ++i) {
    const std::string text = RandomText(chance);
    const std::string stream = Deflate(text, i % 10);
    const std::optional<std::string> result = Inflate(inflater, stream);
    if (!result) continue;
    ++inflated;
    ASSERT_EQ(*result, text);
    // PyIceberg leaves part of zlib's checksum after the stream.
    EXPECT_EQ(Inflate(inflater, stream + "abc").value_or(text), text);
    EXPECT_EQ(Inflate(inflater, stream, chance() % text.size()), std::nullopt);
    EXPECT_EQ(Inflate(inflater, stream.substr(0, stream.size() - 1)), std::nullopt);
    EXPECT_EQ(Inflate(inflater, stream.substr(0, chance() % stream.size())), std::nullopt);
  }
  EXPECT_GT(inflated, 300);
}

TEST(SmallInflater, AcceptsNoDamageThatTheLibraryReadsOtherwise) {
  std::mt19937 chance(2);
  SmallInflater inflater;
  int accepted = 0;
  for (int i = 0; i < 20; ++i) {
    std::string stream = Deflate(RandomText(chance), 6);
    for (size_t bit = 0; bit < std::min<size_t>(stream.size(), 150) * 8; ++bit) {
      const auto flip = static_cast<char>(1 << bit % 8);
      stream[bit / 8] ^= flip;
      if (const std::optional<std::string> result = Inflate(inflater, stream)) {
        ++accepted;
        ASSERT_EQ(result, InflateWithLibrary(stream));
      }
      stream[bit / 8] ^= flip;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace calve::avro
