#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "check/delete_file.h"
#include "check/key_matcher.h"
#include "check/subject.h"
#include "read/deletes/delete_files.h"
#include "runtime/byte_cache.h"

namespace calve::check {

/// What is loaded from one position delete file or vector, or from equality delete files of one key
/// and partition. Keep it until the work that fills it is done, and read it only then.
struct LoadedSet {
  int64_t bytes() const { return size; }

  read::PositionsByPath positions;
  KeyMatcher keys;

  // For `LoadedDeletes`, under its lock.
  std::unordered_map<const DeleteFile*, std::shared_ptr<stream::SharedWork>> works;
  runtime::Reservation memory;
  int64_t size = 0;
  /// What the files in `works` are expected to take, once loaded.
  int64_t expected_size = 0;
};

/// The deletes of one data file, on their way.
struct Loading {
  struct ByKey {
    std::shared_ptr<LoadedSet> set;
    std::vector<read::FieldPath> fields;
    /// What to `Apply` its keys with.
    int64_t data_sequence_number = 0;
  };

  /// Once these are done, each of the delete files has an outcome.
  std::vector<std::shared_ptr<stream::SharedWork>> works;
  std::vector<std::pair<DeleteFile*, std::shared_ptr<LoadedSet>>> by_position;
  std::vector<ByKey> by_key;
};

/// Loads delete files as a scan does, once while they fit half the memory budget. Unlike a scan, it
/// goes on after one that fails, and keeps each file's keys apart. Thread-safe. It must outlive its
/// work, and the delete files must outlive it.
class LoadedDeletes {
 public:
  explicit LoadedDeletes(const Subject& subject);

  /// `data` is null where the deletes are only to be read.
  Loading Request(const format::ContentFile* data, const std::vector<DeleteFile*>& deletes);
  /// What is set aside for an equality delete file until it is loaded.
  int64_t ExpectedBytes(const DeleteFile& deletes) const;

 private:
  void RequestPositions(DeleteFile& deletes, bool keep, Loading& loading);
  void RequestKeys(const format::ContentFile* data, const std::vector<DeleteFile*>& files,
                   Loading& loading);
  /// The set that these files belong in, and its name.
  std::pair<std::shared_ptr<LoadedSet>, std::string> SetFor(const std::vector<DeleteFile*>& files,
                                                            const std::string& scope);
  stream::UnitPtr LoadKeys(DeleteFile& deletes, int64_t sequence_number,
                           const std::vector<read::FieldPath>& key, LoadedSet& set,
                           const std::string& name);
  Status Resize(LoadedSet& set, const std::string& name, int64_t bytes);

  const Subject& subject_;
  const read::OpenDeleteFile open_;
  std::mutex mutex_;
  runtime::ByteCache<LoadedSet> sets_;
  /// How often the keys of each scope have outgrown their set.
  std::unordered_map<std::string, int64_t> generations_;
};

}  // namespace calve::check
