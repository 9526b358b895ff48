#include "catalog/look.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
  // A catalog's files have random names, and it keeps no hint up to date.
  const Result<io::Listing> files = io::StartList(store, folder).get();
  if (MayBeAbsent(files.status())) return IsHinted(store, folder, *name);
  ARROW_RETURN_NOT_OK(files);
  const auto is_rival = [&](const std::string& file) {
    const std::optional<MetadataName> other = ParseMetadataName(file);
    return other && other->style == name->style && other->version >= name->version &&
           other->stem != name->stem;
  };
  return std::ranges::count(files->names, io::BaseName(metadata_file)) > 0 &&
         std::ranges::none_of(files->names, is_rival);
}

bool HasPredictableSuccessor(const std::string& metadata_file) {
  const std::optional<MetadataName> name = ParseMetadataName(io::BaseName(metadata_file));
  return name && name->style == MetadataName::Style::kFileSystem;
}

std::shared_ptr<io::Store> WithoutListing(std::shared_ptr<io::Store> store) {
  return std::make_shared<UnlistedStore>(std::move(store));
}

}  // namespace calve::catalog
