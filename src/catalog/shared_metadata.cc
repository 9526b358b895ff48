#include "catalog/shared_metadata.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/metadata_file.h"
#include "io/uri.h"
#include "runtime/commons.h"

namespace calve::catalog {
namespace {

// Seconds. No writer changes such a file, but a repair by hand must show in the end.
constexpr double kTrustInAName = 300;
// Bytes that a parsed table takes however short its text is.
constexpr int64_t kEntryOverhead = 32 << 10;
// Each commit adds one, and a new one is weighed against all of them.
constexpr int64_t kMostEntries = 512;

// A table that is made anew has a `v1` again, but no second file gets the same UUID.
bool NamesOneFarFile(const std::string& location) {
  constexpr size_t kUuidLength = 36;
  const std::optional<MetadataName> name = ParseMetadataName(io::BaseName(location));
  return name && name->style == MetadataName::Style::kCatalog && name->stem.size() > kUuidLength &&
         !io::IsLocal(location);
}

}  // namespace

Result<format::TableMetadataPtr> SharedMetadata::Parse(const std::string& location,
                                                       std::string_view text) const {
  const auto parse = [&] { return format::ParseTableMetadata(text); };
  if (!commons) return parse();
  // By its text too, since a name such as v1 can come again.
  const std::string key = fmt::format("text {} {} {}\n{}", text.size(),
                                      std::hash<std::string_view>()(text), scope, location);
  const int64_t weight = std::max(std::ssize(text) + std::ssize(key) + kEntryOverhead,
                                  commons->metadata.capacity() / kMostEntries);
  ARROW_ASSIGN_OR_RAISE(runtime::AnyValue parsed, commons->metadata.Borrow(key, {weight}, parse));
  if (by_name && NamesOneFarFile(location)) {
    ARROW_RETURN_NOT_OK(commons->metadata.Borrow(fmt::format("name {}\n{}", scope, location),
                                                 {weight, kTrustInAName}, [&] { return parsed; }));
  }
  return std::static_pointer_cast<const format::TableMetadata>(parsed);
}

format::TableMetadataPtr SharedMetadata::Find(const std::string& location) const {
  if (!commons) return nullptr;
  return std::static_pointer_cast<const format::TableMetadata>(
      commons->metadata.Find(fmt::format("name {}\n{}", scope, location)));
}

}  // namespace calve::catalog
