#pragma once

#include <string>

namespace calve::sql {

/// A folder in `TMPDIR` for DuckDB to spill to, removed with all that it holds. DuckDB's own would
/// be in the working directory, and open to other users.
class SpillFolder {
 public:
  /// Only chooses the name.
  SpillFolder();
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  ~SpillFolder();

  /// A failure is left for DuckDB to meet, if it ever spills.
  void Make() const;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace calve::sql
