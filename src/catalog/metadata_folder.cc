#include <arrow/buffer.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "catalog/metadata_file.h"
#include "io/blocking.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

using Style = MetadataName::Style;
using Names = std::vector<std::string>;
// The files of one style of name, by version.
using Versions = std::map<int64_t, Names>;
using FolderListing = std::map<Style, Versions>;

constexpr std::string_view kRemedy = "name the metadata file to open instead of its folder";
constexpr size_t kWitnessesAtOnce = 16;

struct Fetch {
  std::string name;
  std::future<Result<io::ReadResult>> result;
  // Where this is set, nothing is fetched.
  format::TableMetadataPtr known;
};

Names Spellings(const std::string& stem) {
  Names names;
  for (const std::string_view ending : kMetadataEndings)
    names.push_back(stem + std::string(ending));
  return names;
}

// The files that would show a second history in the folder. One table leaves one unbroken run of
// numbers, so another must show at an end of a run or where a number is used twice.
std::deque<std::pair<Style, std::string>> Witnesses(const FolderListing& listing,
                                                    const Names& chosen) {
  std::deque<std::pair<Style, std::string>> witnesses;
  for (const auto& [style, versions] : listing) {
    for (const auto& [version, names] : versions) {
      const bool inside_run = versions.contains(version - 1) && versions.contains(version + 1);
      if (&names == &chosen || (inside_run && names.size() == 1)) continue;
      for (const std::string& name : names) witnesses.emplace_back(style, name);
    }
  }
  return witnesses;
}

class FolderSearch {
 public:
  // The listing starts beside the hint, which saves a round trip.
  FolderSearch(io::Store& store, const std::string& folder, const SharedMetadata& shared,
               const Notify& notify)
      : store_(store),
        folder_(folder),
        shared_(shared),
        notify_(notify),
        is_cached_(store.Hints(folder).cache_block > 0),
        hint_(Start(std::string(kVersionHintName), {}, {})),
        names_(io::StartList(store, folder, {stop_.get_token()})) {}
  ~FolderSearch() { stop_.request_stop(); }

  Result<std::optional<MetadataFile>> Run() {
    const Result<io::ReadResult> contents = hint_.result.get();
    if (!contents.ok() && !io::IsNotFound(contents.status())) return contents.status();
    std::optional<MetadataName> hint;
    if (contents.ok()) hint = ParseVersionHint(std::string_view(*contents->bytes));
    std::optional<MetadataFile> hinted;
    if (hint) ARROW_RETURN_NOT_OK(OpenHinted(*hint).Value(&hinted));
    // Where the store cannot be listed, the hint is all there is to go by.
    const Status& listed = names_.get().status();
    if (hinted && (io::IsAccessDenied(listed) || io::IsNotFound(listed))) return hinted;

    ARROW_ASSIGN_OR_RAISE(const FolderListing listing, AwaitListing());
    if (listing.empty() && !hint) return std::nullopt;
    if (hint && !hinted) {
      ARROW_ASSIGN_OR_RAISE(const Names* const names, Follow(*hint, listing));
      if (names) ARROW_RETURN_NOT_OK(OpenOneOf(StartAll(*names)).Value(&hinted));
    }
    Style style = Style::kUnnumbered;
    if (hinted) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Style> later, FindLater(*hinted, listing));
      if (!later) return hinted;
      style = *later;
    } else {
      style = std::ranges::max_element(listing, {}, [](const auto& entry) {
                return entry.second.rbegin()->first;
              })->first;
    }
    ARROW_ASSIGN_OR_RAISE(MetadataFile file, OpenHighest(listing, style));
    notify_(fmt::format(
        "{} has {} version hint: opened {}, its highest version, which a catalog may not have "
        "committed",
        folder_, hinted ? "a stale" : (contents.ok() ? "no usable" : "no"),
        io::BaseName(file.location)));
    return file;
  }

 private:
  // Empty unless the disk cache can go by the listing for this file.
  std::string EditionOf(const std::string& name) const {
    if (!is_cached_ || !names_.get().ok()) return "";
    const auto& editions = names_.get()->editions;
    return editions.contains(name) ? editions.at(name) : "";
  }

  Names ListedAmong(Names names) const {
    std::erase_if(names, [&](const std::string& name) { return EditionOf(name).empty(); });
    return names;
  }

  Fetch Start(std::string name, io::ByteRange range, std::string edition) {
    auto result = io::StartRead(store_, {.uri = io::Join(folder_, name),
                                         .range = range,
                                         .context = {stop_.get_token()},
                                         .cache = {std::move(edition), io::Worth::kPlan}});
    return {std::move(name), std::move(result)};
  }

  Fetch StartUnlessKnown(const std::string& name) {
    format::TableMetadataPtr known = shared_.Find(io::Join(folder_, name));
    return known ? Fetch{name, {}, std::move(known)} : Start(name, {}, EditionOf(name));
  }

  // Several are compared by their text.
  std::vector<Fetch> StartAll(const Names& names, io::ByteRange range = {}) {
    std::vector<Fetch> fetches;
    for (const std::string& name : names) {
      fetches.push_back(names.size() == 1 ? StartUnlessKnown(name)
                                          : Start(name, range, EditionOf(name)));
    }
    return fetches;
  }

  Result<FolderListing> AwaitListing() {
    ARROW_ASSIGN_OR_RAISE(io::Listing all, names_.get());
    FolderListing listing;
    for (std::string& name : all.names) {
      if (const auto parsed = ParseMetadataName(name)) {
        listing[parsed->style][parsed->version].push_back(std::move(name));
      }
    }
    return listing;
  }

  // The file that exists among several that claim one version; NotFound where none does.
  Result<MetadataFile> OpenOneOf(std::vector<Fetch> fetches) {
    Status missing;
    std::string location;
    std::shared_ptr<arrow::Buffer> bytes;
    for (Fetch& fetch : fetches) {
      const std::string here = io::Join(folder_, fetch.name);
      if (fetch.known) return MetadataFile{here, fetch.known};
      const Result<io::ReadResult> read = fetch.result.get();
      if (IsMissing(read.status())) {
        missing = read.status();
        continue;
      }
      ARROW_RETURN_NOT_OK(read.status());
      if (bytes && MetadataText(location, *bytes) != MetadataText(here, *read->bytes)) {
        return Ambiguous(location, fetch.name, "neither has a higher version");
      }
      location = here;
      bytes = read->bytes;
    }
    if (!bytes) return missing;
    return ParseMetadataFile(location, *bytes, shared_);
  }

  // Without the right to list a bucket, S3 denies access to whatever is missing from it.
  bool IsMissing(const Status& status) const {
    return io::IsNotFound(status) ||
           (io::IsAccessDenied(status) && io::IsAccessDenied(names_.get().status()));
  }

  Result<bool> HasSuccessor(int64_t version) {
    for (Fetch& fetch : StartAll(Spellings(fmt::format("v{}", version + 1)), {0, 1})) {
      const Status status = fetch.result.get().status();
      if (status.ok()) return true;
      if (!IsMissing(status)) return status;
    }
    return false;
  }

  // The hinted file or its last successor, unless that is missing. A writer updates the hint after
  // its commit and may die between the two. One round trip, and one more for each version of lag.
  Result<std::optional<MetadataFile>> OpenHinted(const MetadataName& hint) {
    Names names = Spellings(hint.stem);
    if (hint.style == Style::kUnnumbered) names.push_back("v" + hint.stem + ".metadata.json");
    // A hint may be newer than the listing.
    if (Names listed = ListedAmong(names); !listed.empty()) {
      for (int64_t version = hint.version; hint.style == Style::kFileSystem; ++version) {
        Names later = ListedAmong(Spellings(fmt::format("v{}", version + 1)));
        if (later.empty()) break;
        listed = std::move(later);
      }
      return OpenOneOf(StartAll(listed));
    }
    std::vector<Fetch> fetches = StartAll(names);
    for (int64_t version = hint.version; hint.style == Style::kFileSystem; ++version) {
      ARROW_ASSIGN_OR_RAISE(const bool lags, HasSuccessor(version));
      if (!lags) break;
      fetches = StartAll(Spellings(fmt::format("v{}", version + 1)));
    }
    Result<MetadataFile> file = OpenOneOf(std::move(fetches));
    if (io::IsNotFound(file.status())) return std::nullopt;
    return file;
  }

  // For a hint that names no file: the files that have its number in a catalog's style of name,
  // or null where it is too old or too odd to lead anywhere.
  Result<const Names*> Follow(const MetadataName& hint, const FolderListing& listing) const {
    int64_t highest = 0;
    for (const auto& [style, versions] : listing) {
      highest = std::max(highest, versions.rbegin()->first);
      if (hint.style == Style::kFileSystem && versions.contains(hint.version)) {
        return &versions.at(hint.version);
      }
    }
    if (listing.empty() || hint.version >= highest) {
      return Status::IOError(io::Join(folder_, kVersionHintName), " names ", hint.stem,
                             ", but that metadata file is missing; restore it, or ", kRemedy);
    }
    return nullptr;
  }

  // The style of name in which the table went on after this file, if it did. A catalog that takes
  // over a table leaves the hint as it is, and may count from zero again.
  Result<std::optional<Style>> FindLater(const MetadataFile& file, const FolderListing& listing) {
    const MetadataName name =
        ParseMetadataName(io::BaseName(file.location)).value_or(MetadataName());
    std::optional<Style> later;
    std::pair latest(file.metadata->last_updated_ms, name.version);
    for (const auto& [style, versions] : listing) {
      const auto& [version, names] = *versions.rbegin();
      // A `vN` file past a gap is no successor, and one with no number may be a commit that failed.
      if (style == Style::kUnnumbered ||
          (style == name.style && (style == Style::kFileSystem || version <= name.version))) {
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const MetadataFile last, OpenOneOf(StartAll({names.front()})));
      const std::pair rank(last.metadata->last_updated_ms, version);
      if (rank > latest || (style == name.style && !later)) {
        later = style;
        latest = rank;
      }
    }
    return later;
  }

  Result<MetadataFile> OpenHighest(const FolderListing& listing, Style style) {
    const Names& highest = listing.at(style).rbegin()->second;
    std::vector<Fetch> chosen = StartAll(highest);

    auto witnesses = Witnesses(listing, highest);
    std::deque<std::pair<Style, Fetch>> fetches;
    const auto fetch_more = [&] {
      for (; !witnesses.empty() && fetches.size() < kWitnessesAtOnce; witnesses.pop_front()) {
        fetches.emplace_back(witnesses.front().first, StartUnlessKnown(witnesses.front().second));
      }
    };
    fetch_more();
    ARROW_ASSIGN_OR_RAISE(MetadataFile file, OpenOneOf(std::move(chosen)));
    for (; !fetches.empty(); fetches.pop_front(), fetch_more()) {
      auto& [its_style, fetch] = fetches.front();
      ARROW_RETURN_NOT_OK(CheckWitness(file, fetch, its_style == style));
    }
    return file;
  }

  Status CheckWitness(const MetadataFile& chosen, Fetch& witness, bool same_numbering) const {
    if (!witness.known) {
      const Result<io::ReadResult> read = witness.result.get();
      // A writer may have expired it since the listing, or died while writing it.
      if (io::IsNotFound(read.status())) return Status::OK();
      ARROW_RETURN_NOT_OK(read.status());
      const Result<MetadataFile> parsed =
          ParseMetadataFile(io::Join(folder_, witness.name), *read->bytes, shared_);
      if (!parsed.ok()) return Status::OK();
      witness.known = parsed->metadata;
    }
    const format::TableMetadata& ours = *chosen.metadata;
    const format::TableMetadata& other = *witness.known;
    if (!ours.uuid.empty() && !other.uuid.empty() && ours.uuid != other.uuid) {
      return Ambiguous(chosen.location, witness.name,
                       fmt::format("they belong to different tables, with the UUIDs {} and {}",
                                   ours.uuid, other.uuid));
    }
    // Numbers start again when a catalog takes over a table.
    if (!same_numbering && other.last_updated_ms > ours.last_updated_ms) {
      return Ambiguous(chosen.location, witness.name,
                       "the first has the higher version but the second is newer");
    }
    return Status::OK();
  }

  Status Ambiguous(std::string_view first, std::string_view second, std::string_view why) const {
    return Status::Invalid(folder_, ": cannot tell whether ", io::BaseName(first), " or ", second,
                           " is current: ", why, "; ", kRemedy);
  }

  io::Store& store_;
  const std::string& folder_;
  const SharedMetadata& shared_;
  const Notify& notify_;
  // With a disk cache the listing is awaited first, as it may save every other request.
  const bool is_cached_;
  std::stop_source stop_;
  Fetch hint_;
  std::shared_future<Result<io::Listing>> names_;
};

}  // namespace

Result<std::optional<MetadataFile>> OpenMetadataFolder(io::Store& store, const std::string& folder,
                                                       const SharedMetadata& shared,
                                                       const Notify& notify) {
  return FolderSearch(store, folder, shared, notify).Run();
}

}  // namespace calve::catalog
