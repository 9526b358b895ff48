#include "avro/container.h"

#include "encryption/file_key.h"

namespace calve::avro {

std::optional<std::string_view> Header::Find(std::string_view key) const {
  for (const auto& [name, value] : metadata) {
    if (name == key) return value;
  }
  return std::nullopt;
}

Result<std::optional<Header>> TryReadHeader(std::string_view start) {
  constexpr std::string_view kMagic = "Obj\x01";
  Cursor cursor(start);
  const std::string_view magic = cursor.Fixed(kMagic.size());
  if (magic == "AGS1") return encryption::HasNoKey();
  if (!cursor.failed() && magic != kMagic) return Status::Invalid("not an Avro file");

  Header header;
  cursor.ForEachItem([&] {
    const std::string_view key = cursor.Bytes();
    header.metadata.emplace_back(key, cursor.Bytes());
  });
  header.sync = cursor.Fixed(kSyncSize);
  if (cursor.failed()) return std::nullopt;
  header.size = cursor.position() - start.data();

  const std::optional<std::string_view> schema = header.Find("avro.schema");
  if (!schema) return Status::Invalid("the Avro header has no schema");
  header.schema = *schema;
  ARROW_ASSIGN_OR_RAISE(header.codec, ParseCodec(header.Find("avro.codec").value_or("null")));
  return header;
}

Result<Header> ReadHeader(std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Header> header, TryReadHeader(file));
  if (!header) return Status::Invalid("the Avro header is truncated or damaged");
  return std::move(*header);
}

BlockHead ReadBlockHead(Cursor& cursor) {
  BlockHead head;
  head.records = cursor.Long();
  head.size = cursor.Long();
  if (head.records < 0 || head.size < 0) cursor.Fail();
  return head;
}

Status DamagedBlock() {
  return Status::Invalid("the file is truncated or damaged: an Avro block lacks its sync marker");
}

RecordReader::RecordReader(const Header& header, std::string_view blocks)
    : sync_(header.sync), decompressor_(Decompressor::Make(header.codec)), blocks_(blocks) {}

Status RecordReader::Check() const {
  if (!cursor_.failed()) return Status::OK();
  return Status::Invalid("an Avro record is damaged: it does not fit its schema or its block");
}

Result<bool> RecordReader::NextBlock() {
  while (true) {
    ARROW_RETURN_NOT_OK(Check());
    if (cursor_.remaining() > 0) {
      return Status::Invalid("an Avro block is damaged: bytes follow its last record");
    }
    if (blocks_.remaining() == 0) return false;
    const BlockHead head = ReadBlockHead(blocks_);
    const std::string_view data = blocks_.Fixed(head.size);
    if (blocks_.Fixed(kSyncSize) != sync_) return DamagedBlock();
    if (head.records == 0 && data.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const std::string_view records, decompressor_->Decompress(data));
    cursor_ = Cursor(records);
    if (head.records > 0) {
      records_left_ = head.records - 1;
      return true;
    }
  }
}

}  // namespace calve::avro
