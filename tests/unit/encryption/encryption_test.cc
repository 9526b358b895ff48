#include <arrow/buffer.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "encryption/gcm_stream.h"
#include "encryption/seal.h"
#include "io/spill_file.h"
#include "io/temporary_folder.h"
#include "stream/file_bytes.h"
#include "support/results.h"

namespace calve::encryption {
namespace {

using namespace std::string_literals;
using gcm_stream::kBlockSize;
using test::Ok;

const std::string kKey = "0123456789abcdef";

TEST(FileKey, IsReadWithOrWithoutItsOptionalParts) {
  const std::string start = "\x01\x20" + kKey;
  const FileKey whole = Ok(FileKey::Parse(start + "\x02\x04xy\x02\xD8\x04"));
  EXPECT_EQ(whole.key, kKey);
  EXPECT_EQ(whole.aad_prefix, "xy");
  EXPECT_EQ(whole.file_length, 300);
  for (const std::string& rest : {"\0\0"s, "\0"s}) {
    const FileKey bare = Ok(FileKey::Parse(start + rest));
    EXPECT_EQ(bare.aad_prefix, "");
    EXPECT_EQ(bare.file_length, std::nullopt);
  }
  for (const std::string& rest : {""s, "\x04"s, "\x02\x04x"s, "\0\x02"s, "\0\x02\x01"s}) {
    EXPECT_TRUE(FileKey::Parse(start + rest).status().IsInvalid());
  }
  EXPECT_TRUE(FileKey::Parse("\x01\x02k\0\0"s).status().IsInvalid());
  EXPECT_TRUE(FileKey::Parse("\x02\x20" + kKey).status().IsNotImplemented());
}

TEST(Seal, OpensOnlyWhatItClosed) {
  const Seal seal = Ok(Seal::Under("one"));
  const std::string sealed = seal.Close(kKey);
  EXPECT_THAT(sealed, testing::Not(testing::HasSubstr(kKey)));
  EXPECT_EQ(seal.Open(sealed), kKey);
  EXPECT_EQ(Ok(Seal::Under("two")).Open(sealed), std::nullopt);
  EXPECT_NE(seal.Close(kKey + "!").substr(0, 13), sealed.substr(0, 13));
  for (size_t i = 0; i < sealed.size(); ++i) {
    std::string altered = sealed;
    altered[i] ^= 1;
    EXPECT_EQ(seal.Open(altered), std::nullopt) << i;
  }
  EXPECT_TRUE(Seal::IsWithheld(Seal().Close(kKey)));
}

std::string AsStream(const std::string& plain) {
  std::string stored = "AGS1\0\0\x10\0"s;
  for (int64_t at = 0; at < std::ssize(plain); at += kBlockSize) {
    std::string block = plain.substr(at, kBlockSize);
    const std::string aad = static_cast<char>(at / kBlockSize) + "\0\0\0"s;
    const Tag tag =
        Ok(Encrypt(kKey, {}, aad, AsBytes(block), reinterpret_cast<uint8_t*>(block.data())));
    stored.append(sizeof(Nonce), '\0').append(block).append(tag.begin(), tag.end());
  }
  return stored;
}

void Answer(const stream::Wait& wait, const std::string& stored, stream::FileBytes& bytes) {
  for (const io::ByteRange& wanted : wait.ranges) {
    const io::ByteRange range = io::Clip(wanted, std::ssize(stored));
    const auto part = arrow::Buffer::FromString(stored.substr(range.offset, range.length));
    bytes.Add({{part, range.offset, std::ssize(stored)}});
  }
}

TEST(GcmStream, GivesAnyRangeFromTheBlocksThatHoldIt) {
  const auto memory =
      std::make_shared<runtime::MemoryAccount>(std::make_shared<runtime::MemoryBudget>(1 << 30));
  for (const int64_t size : {2 * kBlockSize - 1, 2 * kBlockSize, 2 * kBlockSize + 1}) {
    std::string plain(size, '\0');
    for (int64_t i = 0; i < size; i += 251) plain[i] = static_cast<char>(i);
    const std::string stored = AsStream(plain);
    for (const io::ByteRange range :
         {io::ByteRange{0, 1}, {kBlockSize - 1, 2}, {kBlockSize, 300}, {size - 1, 1}}) {
      stream::FileBytes bytes("f", std::ssize(stored), {});
      bytes.DecryptWith(FileKey{kKey}, memory);
      Answer(Ok(bytes.Want({range})).value_or(stream::Wait()), stored, bytes);
      EXPECT_EQ(bytes.size(), size);
      EXPECT_EQ(Ok(bytes.Get(range))->ToString(), plain.substr(range.offset, range.length));
      EXPECT_LE(memory->used(), range.length == 2 ? 2 * kBlockSize : kBlockSize);
    }
    stream::FileBytes unsized("f", 0, {});
    unsized.DecryptWith(FileKey{kKey}, memory);
    while (const auto wait = unsized.WantAll()) Answer(*wait, stored, unsized);
    EXPECT_TRUE(Ok(unsized.Get({0, size}))->ToString() == plain);
  }
  EXPECT_EQ(memory->used(), 0);
}

// The file has no name but the link to its descriptor.
std::filesystem::path OpenIn(const std::string& folder) {
  for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (std::filesystem::read_symlink(link, closed).string().starts_with(folder)) return link;
  }
  return {};
}

TEST(SpillFile, HoldsOnlyCiphertextAndNoticesAChange) {
  const test::TemporaryFolder folder;
  io::SpillFile file(folder.path(), "rows");
  const io::SpillFile::Extent first = Ok(file.Write(AsBytes(kKey)));
  const io::SpillFile::Extent second = Ok(file.Write(AsBytes(kKey)));
  std::fstream raw(OpenIn(folder.path()));
  const std::string stored(std::istreambuf_iterator<char>(raw), {});
  ASSERT_EQ(stored.size(), 2 * kKey.size());
  EXPECT_THAT(stored, testing::Not(testing::HasSubstr(kKey)));
  EXPECT_NE(stored.substr(0, kKey.size()), stored.substr(kKey.size()));

  raw.seekp(0).put(static_cast<char>(stored[0] ^ 1)).flush();
  std::string read(kKey.size(), '\0');
  EXPECT_TRUE(file.Read(first, reinterpret_cast<uint8_t*>(read.data())).IsIOError());
  Ok(file.Read(second, reinterpret_cast<uint8_t*>(read.data())));
  EXPECT_EQ(read, kKey);
}

}  // namespace
}  // namespace calve::encryption
