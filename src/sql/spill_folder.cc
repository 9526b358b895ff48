#include "sql/spill_folder.h"

#include <sys/stat.h>

#include <cstdlib>
#include <duckdb/common/types/uuid.hpp>
#include <filesystem>

namespace calve::sql {

SpillFolder::SpillFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = std::string(parent != nullptr && *parent != 0 ? parent : "/tmp") + "/calve-" +
          duckdb::UUID::ToString(duckdb::UUID::GenerateRandomUUID());
}

SpillFolder::~SpillFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void SpillFolder::Make() const { static_cast<void>(mkdir(path_.c_str(), S_IRWXU)); }

}  // namespace calve::sql
