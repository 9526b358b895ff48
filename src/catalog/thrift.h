#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/socket.h"

// As much of Thrift's binary protocol, unframed, as a Hive Metastore's reader needs.
namespace calve::catalog {

/// A value of any type, as it was read. A plain value.
struct ThriftValue {
  /// Where this is a struct's field, its number.
  int id = -1;
  int64_t number = 0;
  std::string text;
  /// A struct's fields, a list's elements, or a map's keys and values by turns.
  std::vector<ThriftValue> items;

  /// An empty value where there is no such field.
  const ThriftValue& Field(int wanted) const;
  /// Of a map of strings. Empty where there is no such key.
  std::string At(std::string_view key) const;
};

/// A struct to send, whose fields are numbered from 1 in the order that they are added.
class ThriftStruct {
 public:
  ThriftStruct& Add(std::string_view text);
  ThriftStruct& Add(const std::vector<std::string>& texts);
  ThriftStruct& Add(const std::vector<int32_t>& numbers);
  ThriftStruct& Add(const ThriftStruct& inner);

  std::string Bytes() const { return fields_ + '\0'; }

 private:
  void Begin(int type);

  std::string fields_;
  int count_ = 0;
};

/// Gives the result: a struct whose one field is 0 for success, or else a declared exception. A
/// method that the server lacks is NotImplemented, and leaves the connection fit for use. Any other
/// failure is an IOError, and does not. Blocks.
Result<ThriftValue> CallThrift(io::Socket& socket, std::string_view method,
                               const ThriftStruct& arguments);

}  // namespace calve::catalog
