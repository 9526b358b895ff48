#pragma once

#include <arrow/type_fwd.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/table.h"
#include "format/type.h"
#include "io/scripted_server.h"

namespace calve::test {

/// Runs `body` on several threads that start together, and gives each its number.
void OnThreads(const std::function<void(int)>& body);

/// A table of many files that share their delete files, in an S3 store on loopback. The store fails
/// now and then, and refuses the session token `stale`.
class Warehouse : public testing::Test {
 protected:
  static constexpr const char* kMetadata = "s3://bucket/v1.metadata.json";

  Warehouse();

  const std::string& metadata() const { return objects_.at(kMetadata); }
  /// Where the store is. With `has_keys`, also the keys for it.
  StorageOptions Storage(bool has_keys = true) const;
  /// Reads to the end, and expects each row that is not deleted, once.
  void ExpectLiveRows(const arrow::Result<std::shared_ptr<Reader>>& reader) const;

  std::vector<int64_t> live_rows;
  std::atomic<int> stale_requests = 0;
  /// If set, it may answer the request of this number in the store's place.
  std::function<std::optional<ScriptedServer::Reply>(size_t)> intercept;

 private:
  std::string Put(const std::string& name, std::string bytes);
  /// Writes a Parquet file, and gives its entry in a manifest.
  std::string Entry(int content, const std::string& name, const std::vector<format::Field>& fields,
                    const arrow::ArrayVector& columns);
  /// Writes a manifest, and gives its entry in the manifest list.
  std::string Manifest(int content, const std::vector<std::string>& entries);
  ScriptedServer::Reply Serve(const ScriptedServer::Request& request, size_t number);

  std::map<std::string, std::string> objects_;
  std::unique_ptr<ScriptedServer> store_;
};

}  // namespace calve::test
