#include "catalog/thrift.h"

#include <algorithm>

namespace calve::catalog {
namespace {

enum ThriftType {
  kThriftStop = 0,
  kThriftBool = 2,
  kThriftByte = 3,
  kThriftDouble = 4,
  kThriftI16 = 6,
  kThriftI32 = 8,
  kThriftI64 = 10,
  kThriftString = 11,
  kThriftStruct = 12,
  kThriftMap = 13,
  kThriftSet = 14,
  kThriftList = 15,
};

// The protocol's version, and the kind of message.
constexpr int64_t kThriftCall = 0x80010001;
constexpr int64_t kThriftReply = 0x80010002;
constexpr int64_t kThriftException = 0x80010003;

void PutBigEndian(std::string& out, uint64_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

void PutThriftText(std::string& out, std::string_view text) {
  PutBigEndian(out, text.size(), 4);
  out += text;
}

// Reads one message. No length in it is trusted: memory grows only as bytes arrive.
class ThriftReader {
 public:
  explicit ThriftReader(io::Socket& socket) : socket_(socket) {}

  // Unsigned, so a negative length is a large one.
  Result<int64_t> Number(int bytes) {
    ARROW_ASSIGN_OR_RAISE(const std::string taken, Take(bytes));
    uint64_t number = 0;
    for (const unsigned char byte : taken) number = number << 8 | byte;
    return static_cast<int64_t>(number);
  }

  Status Read(int64_t type, ThriftValue& value, int depth = 0) {
    constexpr int kDeepest = 64;
    if (depth > kDeepest) return Status::IOError("the reply nests too deeply");
    ARROW_RETURN_NOT_OK(Spend(sizeof(ThriftValue)));
    switch (type) {
      case kThriftBool:
      case kThriftByte:
        return Number(1).Value(&value.number);
      case kThriftI16:
        return Number(2).Value(&value.number);
      case kThriftI32:
        return Number(4).Value(&value.number);
      case kThriftDouble:
      case kThriftI64:
        return Number(8).Value(&value.number);
      case kThriftString: {
        ARROW_ASSIGN_OR_RAISE(const int64_t size, Number(4));
        return Take(size).Value(&value.text);
      }
      case kThriftStruct:
        return ReadFields(value, depth + 1);
      case kThriftMap:
        return ReadItems(2, value, depth + 1);
      case kThriftSet:
      case kThriftList:
        return ReadItems(1, value, depth + 1);
      default:
        return Status::IOError("the reply is damaged: Thrift has no type ", type);
    }
  }

 private:
  Status ReadFields(ThriftValue& value, int depth) {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const int64_t type, Number(1));
      if (type == kThriftStop) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const int64_t id, Number(2));
      value.items.push_back({.id = static_cast<int>(id)});
      ARROW_RETURN_NOT_OK(Read(type, value.items.back(), depth));
    }
  }

  Status ReadItems(int width, ThriftValue& value, int depth) {
    ARROW_ASSIGN_OR_RAISE(const std::string types, Take(width));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, Number(4));
    for (int64_t i = 0; i < count * width; ++i) {
      ARROW_RETURN_NOT_OK(Read(types[i % width], value.items.emplace_back(), depth));
    }
    return Status::OK();
  }

  Status Spend(size_t bytes) {
    spent_ += bytes;
    return spent_ <= kMostMemory ? Status::OK() : Status::IOError("the reply is too large");
  }

  Result<std::string> Take(size_t size) {
    ARROW_RETURN_NOT_OK(Spend(size));
    std::string taken;
    while (taken.size() < size) {
      if (unread_.empty()) ARROW_RETURN_NOT_OK(socket_.ReadSome().Value(&unread_));
      const std::string_view piece = unread_.substr(0, size - taken.size());
      taken += piece;
      unread_.remove_prefix(piece.size());
    }
    return taken;
  }

  static constexpr size_t kMostMemory = size_t{512} << 20;

  io::Socket& socket_;
  std::string_view unread_;
  size_t spent_ = 0;
};

// By its first byte, what a server that did not understand the call speaks.
Status NotThrift(int64_t start) {
  constexpr int kSaslBad = 3;
  constexpr int kSaslError = 4;
  constexpr int kTlsAlert = 21;
  const int64_t first = start >> 24;
  if (first == kSaslBad || first == kSaslError) {
    return Status::IOError(
        "the server asks for a login by Kerberos (SASL), which is not supported");
  }
  return Status::IOError(first == kTlsAlert ? "the server speaks TLS"
                                            : "the reply is not in Thrift's binary protocol");
}

}  // namespace

const ThriftValue& ThriftValue::Field(int wanted) const {
  static const ThriftValue kNothing;
  const auto found = std::ranges::find(items, wanted, &ThriftValue::id);
  return found == items.end() ? kNothing : *found;
}

std::string ThriftValue::At(std::string_view key) const {
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i].text == key) return items[i + 1].text;
  }
  return "";
}

void ThriftStruct::Begin(int type) {
  PutBigEndian(fields_, type, 1);
  PutBigEndian(fields_, ++count_, 2);
}

ThriftStruct& ThriftStruct::Add(std::string_view text) {
  Begin(kThriftString);
  PutThriftText(fields_, text);
  return *this;
}

ThriftStruct& ThriftStruct::Add(const std::vector<std::string>& texts) {
  Begin(kThriftList);
  PutBigEndian(fields_, kThriftString, 1);
  PutBigEndian(fields_, texts.size(), 4);
  for (const std::string& text : texts) PutThriftText(fields_, text);
  return *this;
}

ThriftStruct& ThriftStruct::Add(const std::vector<int32_t>& numbers) {
  Begin(kThriftList);
  PutBigEndian(fields_, kThriftI32, 1);
  PutBigEndian(fields_, numbers.size(), 4);
  for (const int32_t number : numbers) PutBigEndian(fields_, number, 4);
  return *this;
}

ThriftStruct& ThriftStruct::Add(const ThriftStruct& inner) {
  Begin(kThriftStruct);
  fields_ += inner.Bytes();
  return *this;
}

Result<ThriftValue> CallThrift(io::Socket& socket, std::string_view method,
                               const ThriftStruct& arguments) {
  constexpr int kUnknownMethod = 1;
  std::string call;
  PutBigEndian(call, kThriftCall, 4);
  PutThriftText(call, method);
  // Only one call is under way, so its number is of no use.
  PutBigEndian(call, 0, 4);
  ARROW_RETURN_NOT_OK(socket.Write(call + arguments.Bytes()));

  ThriftReader reader(socket);
  ARROW_ASSIGN_OR_RAISE(const int64_t kind, reader.Number(4));
  if (kind != kThriftReply && kind != kThriftException) return NotThrift(kind);
  ThriftValue answered;
  ThriftValue result;
  ARROW_RETURN_NOT_OK(reader.Read(kThriftString, answered));
  ARROW_RETURN_NOT_OK(reader.Number(4));
  ARROW_RETURN_NOT_OK(reader.Read(kThriftStruct, result));
  if (kind == kThriftException) {
    const std::string words = io::Quotable(result.Field(1).text, {});
    if (result.Field(2).number == kUnknownMethod) return Status::NotImplemented(words);
    return Status::IOError(method, " failed: ", words);
  }
  if (answered.text == method && result.items.size() == 1) return result;
  return Status::IOError("the reply is not one to ", method);
}

}  // namespace calve::catalog
