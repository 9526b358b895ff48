#include <arrow/buffer.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "calve/table.h"
#include "encryption/gcm_stream.h"
#include "encryption/seal.h"
#include "io/spill_file.h"
#include "io/temporary_folder.h"
#include "scan/counting_table.h"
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

// Its manifest list is encrypted, under key metadata that "master" has wrapped as "abc".
class KeyCallback : public test::CountingTable {
 protected:
  KeyCallback() {
    std::ifstream plain(folder.path() + "/list", std::ios::binary);
    const std::string list =
        folder.Write("encrypted", AsStream({std::istreambuf_iterator<char>(plain), {}}));
    folder.Write("v2.metadata.json",
                 fmt::format(R"({{"format-version":1,"location":"{}","partition-spec":[],
        "schema":{{"fields":[{{"id":1,"name":"n","type":"long","required":false}}]}},"current-snapshot-id":1,
        "encryption-keys":[{{"key-id":"k","encrypted-key-metadata":"YWJj","encrypted-by-id":"master"}}],
        "snapshots":[{{"snapshot-id":1,"timestamp-ms":0,"key-id":"k","manifest-list":"{}"}}]}})",
                             folder.path(), list));
  }

  Result<int64_t> CountRows(const Runtime& own) const {
    ARROW_ASSIGN_OR_RAISE(const Table table, Table::Open(own, folder.path() + "/v2.metadata.json"));
    ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan({}));
    ARROW_ASSIGN_OR_RAISE(const auto reader, scan.Read());
    for (int64_t rows = 0;;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
      if (batch == nullptr) return rows;
      rows += batch->num_rows();
    }
  }

  const std::string key_metadata = "\x01\x20" + kKey + "\0\0"s;
};

TEST_F(KeyCallback, IsAskedOnceForEveryScanOfItsRuntime) {
  std::vector<std::string> asked;
  const Runtime own({.unwrap_key = [&](const std::string& wrapped, const std::string& key_id) {
    asked.push_back(wrapped + " by " + key_id);
    return key_metadata;
  }});
  EXPECT_EQ(Ok(CountRows(own)), kFiles * kRowsPerFile);
  EXPECT_EQ(Ok(CountRows(own)), kFiles * kRowsPerFile);
  EXPECT_THAT(asked, testing::ElementsAre("abc by master"));
  EXPECT_THAT(CountRows(runtime).status().message(), testing::HasSubstr("no key service is set"));
}

TEST_F(KeyCallback, FailsByNameAndIsAskedAgain) {
  int calls = 0;
  const Runtime own({.unwrap_key = [&](const std::string& /*wrapped*/,
                                       const std::string& /*key_id*/) -> Result<std::string> {
    if (++calls == 1) return Status::IOError("refused");
    if (calls == 2) throw std::runtime_error("thrown");
    return key_metadata;
  }});
  for (const char* cause : {"refused", "thrown"}) {
    EXPECT_THAT(CountRows(own).status().message(),
                testing::AllOf(testing::HasSubstr("'master'"), testing::HasSubstr(cause)));
  }
  EXPECT_EQ(Ok(CountRows(own)), kFiles * kRowsPerFile);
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
