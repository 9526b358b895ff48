#include "catalog/look.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "catalog/metadata_file.h"
#include "io/blocking.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

class UnlistedStore final : public io::Store {
 public:
  explicit UnlistedStore(std::shared_ptr<io::Store> store) : store_(std::move(store)) {}

  void Read(io::ReadRequest request, ReadCallback done) override {
    store_->Read(std::move(request), std::move(done));
  }
  void List(std::string folder, io::CallContext /*context*/, ListCallback done) override {
    done(io::AccessDenied(folder + ": not listed"));
  }
  io::AccessHints Hints(std::string_view uri) const override { return store_->Hints(uri); }

 private:
  const std::shared_ptr<io::Store> store_;
};

// S3 denies access to a missing object, where the caller may not list its bucket.
bool MayBeAbsent(const Status& status) {
  return io::IsNotFound(status) || io::IsAccessDenied(status);
}

// Misses a commit whose writer died before it wrote the hint.
Result<bool> IsHinted(io::Store& store, std::string_view folder, const MetadataName& name) {
  const auto contents = io::ReadWhole(store, io::Join(folder, kVersionHintName));
  if (MayBeAbsent(contents.status())) return false;
  ARROW_RETURN_NOT_OK(contents);
  const std::optional<MetadataName> hint = ParseVersionHint(std::string_view(**contents));
  return hint && hint->version == name.version;
}

// Misses a successor that is compressed differently, or that has been cleaned away already.
Result<bool> LacksSuccessor(io::Store& store, const std::string& file, const MetadataName& name) {
  const std::string next =
      fmt::format("v{}{}", name.version + 1, io::BaseName(file).substr(name.stem.size()));
  const Status status =
      io::StartRead(store, io::Join(io::Parent(file), next), {0, 1}).get().status();
  if (MayBeAbsent(status)) return true;
  ARROW_RETURN_NOT_OK(status);
  return false;
}

// A catalog's files have random names, but their numbers are padded to one width. So this lists
// only the names that start as both this file's and its successor's do: ten, as a rule.
Result<io::Listing> ListAround(io::Store& store, const std::string& file,
                               const MetadataName& name) {
  const std::string digits = name.stem.substr(0, name.stem.find('-'));
  const std::string next = fmt::format("{:0{}}", name.version + 1, digits.size());
  std::string start(digits.begin(), std::ranges::mismatch(digits, next).in1);
  return io::StartList(store, std::string(io::Parent(file)), {.name_start = std::move(start)})
      .get();
}

// The one file with the highest number. Nothing where `file` is gone, or two have that number.
std::optional<std::string> HighestIn(const io::Listing& files, const std::string& file) {
  if (std::ranges::count(files.names, io::BaseName(file)) == 0) return std::nullopt;
  std::map<int64_t, std::vector<std::string>> versions;
  for (const std::string& one : files.names) {
    const std::optional<MetadataName> name = ParseMetadataName(one);
    if (name && name->style == MetadataName::Style::kCatalog)
      versions[name->version].push_back(one);
  }
  if (versions.empty() || versions.rbegin()->second.size() > 1) return std::nullopt;
  return versions.rbegin()->second.front();
}

}  // namespace

Result<bool> IsCurrentInFolder(io::Store& store, const std::string& metadata_file, int64_t turn) {
  const std::optional<MetadataName> name = ParseMetadataName(io::BaseName(metadata_file));
  if (!name || name->style == MetadataName::Style::kUnnumbered) return false;
  const std::string folder(io::Parent(metadata_file));
  if (name->style == MetadataName::Style::kFileSystem) {
    if (turn % 2 == 1) return LacksSuccessor(store, metadata_file, *name);
    ARROW_ASSIGN_OR_RAISE(const bool is_hinted, IsHinted(store, folder, *name));
    return is_hinted && turn == 0 ? LacksSuccessor(store, metadata_file, *name) : is_hinted;
  }
  const Result<io::Listing> files = ListAround(store, metadata_file, *name);
  // A catalog keeps no hint up to date, so that comes second.
  if (MayBeAbsent(files.status())) return IsHinted(store, folder, *name);
  return files.ok() && HighestIn(*files, metadata_file) == io::BaseName(metadata_file);
}

std::optional<std::string> FindLatestNumbered(io::Store& store, std::string metadata_file) {
  while (true) {
    const std::optional<MetadataName> name = ParseMetadataName(io::BaseName(metadata_file));
    if (!name || name->style != MetadataName::Style::kCatalog) return std::nullopt;
    const Result<io::Listing> files = ListAround(store, metadata_file, *name);
    const auto highest = files.ok() ? HighestIn(*files, metadata_file) : std::nullopt;
    if (!highest) return std::nullopt;
    if (*highest == io::BaseName(metadata_file)) return metadata_file;
    metadata_file = io::Join(io::Parent(metadata_file), *highest);
  }
}

bool HasPredictableSuccessor(const std::string& metadata_file) {
  const std::optional<MetadataName> name = ParseMetadataName(io::BaseName(metadata_file));
  return name && name->style == MetadataName::Style::kFileSystem;
}

std::shared_ptr<io::Store> WithoutListing(std::shared_ptr<io::Store> store) {
  return std::make_shared<UnlistedStore>(std::move(store));
}

}  // namespace calve::catalog
