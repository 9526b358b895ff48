#include "store/listing.h"

#include <algorithm>
#include <filesystem>
#include <pugixml.hpp>
#include <sstream>

namespace calve::store {
namespace {

constexpr uint64_t kPageSize = 1000;

// By name, the size of each object, and nothing for each common prefix.
using Entries = std::map<std::string, std::optional<uint64_t>>;

Entries FindEntries(const std::string& folder, std::string_view prefix,
                    std::string_view delimiter) {
  namespace fs = std::filesystem;
  Entries entries;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    const std::string key = it->path().string().substr(folder.size() + 1);
    if (it->is_directory(error)) {
      if (!key.starts_with(prefix) && !prefix.starts_with(key)) it.disable_recursion_pending();
    } else if (key.starts_with(prefix)) {
      const size_t cut = delimiter.empty() ? std::string::npos : key.find(delimiter, prefix.size());
      if (cut == std::string::npos) {
        entries[key] = it->file_size(error);
      } else {
        entries[key.substr(0, cut + delimiter.size())] = std::nullopt;
      }
    }
  }
  return entries;
}

}  // namespace

std::string ListObjects(const std::string& folder, const Fields& query) {
  const std::string prefix(ValueOf(query, "prefix"));
  const Entries entries = FindEntries(folder, prefix, ValueOf(query, "delimiter"));
  // A continuation token is simply the last name of the page before.
  std::string last(std::max(ValueOf(query, "continuation-token"), ValueOf(query, "start-after")));
  const uint64_t limit =
      std::min(ParseNumber(ValueOf(query, "max-keys")).value_or(kPageSize), kPageSize);

  pugi::xml_document document;
  pugi::xml_node result = document.append_child("ListBucketResult");
  result.append_child("Prefix").text() = prefix.c_str();
  uint64_t count = 0;
  std::error_code gone;
  auto entry = entries.upper_bound(last);
  for (; entry != entries.end() && count < limit; ++entry, ++count) {
    const auto& [name, size] = *entry;
    if (size) {
      pugi::xml_node object = result.append_child("Contents");
      object.append_child("Key").text() = name.c_str();
      object.append_child("LastModified").text() = "1970-01-01T00:00:00.000Z";
      const auto written = std::filesystem::last_write_time(folder + "/" + name, gone);
      object.append_child("ETag").text() = written.time_since_epoch().count();
      object.append_child("Size").text() = *size;
    } else {
      result.append_child("CommonPrefixes").append_child("Prefix").text() = name.c_str();
    }
    last = name;
  }
  const bool truncated = entry != entries.end();
  result.append_child("KeyCount").text() = count;
  result.append_child("IsTruncated").text() = truncated;
  if (truncated) result.append_child("NextContinuationToken").text() = last.c_str();

  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace calve::store
