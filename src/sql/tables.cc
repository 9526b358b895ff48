#include "sql/tables.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <thread>

#include "sql/loans.h"

namespace calve::sql {
namespace {

using arrow::Result;
using arrow::internal::AsciiToLower;

// This wait cannot be interrupted, but spares most processes a thread that outlives them.
constexpr std::chrono::seconds kPatienceForEstimates{1};
constexpr std::array kMetadataColumns = {"_file",      "_pos",    "_spec_id",
                                         "_partition", "_row_id", "_last_updated_sequence_number"};

Result<arrow::FieldVector> MetadataFields(const Table& table, ScanOptions options,
                                          const arrow::Schema& columns) {
  options.columns.emplace();
  for (const char* name : kMetadataColumns) {
    if (columns.GetFieldIndex(name) < 0) options.columns->emplace_back(name);
  }
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
  return scan.schema()->fields();
}

Result<std::shared_ptr<const Source>> MakeSource(const Result<Table>& opened, ScanOptions options,
                                                 const Travel& travel,
                                                 const std::shared_ptr<const SqlLoan>& loan) {
  ARROW_ASSIGN_OR_RAISE(const Table table, opened);
  // A lent filter keeps its own time zone.
  if (travel.as_of && options.timezone != travel.timezone) {
    ScanOptions then = options;
    then.filter = {};
    then.timezone = travel.timezone;
    ARROW_ASSIGN_OR_RAISE(const Scan chosen, table.NewScan(then));
    options.as_of.reset();
    options.snapshot_id = chosen.snapshot_id();
  }
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, MetadataFields(table, options, *scan.schema()));
  const arrow::FieldVector& columns = scan.schema()->fields();
  fields.insert(fields.begin(), columns.begin(), columns.end());
  // A failure is left for the scan to report, if it needs the manifest at fault.
  auto size =
      std::async(std::launch::async, [scan] { return EstimateSize(scan).ValueOr(ScanSize{}); });
  return std::make_shared<const Source>(
      Source{options, table, std::move(fields), columns.size(), std::move(size), loan});
}

Result<Table> OpenAt(const Address& address, const Runtime& runtime,
                     const StorageOptions& storage) {
  if (address.lake) {
    ARROW_ASSIGN_OR_RAISE(Namespace levels, Catalog::SplitName(address.name));
    const std::string table = levels.back();
    levels.pop_back();
    return address.lake->OpenTable(levels, table);
  }
  if (const auto loan = FindLoan(address.name)) return loan->table;
  return Table::Open(runtime, address.name, storage);
}

}  // namespace

void Tables::Give(const std::string& name, const std::string& location) {
  const std::scoped_lock lock(mutex_);
  given_[AsciiToLower(name)] = location;
  if (auto loan = FindLoan(location)) loans_.push_back(std::move(loan));
}

bool Tables::IsGiven(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return given_.contains(AsciiToLower(name));
}

std::vector<std::string> Tables::GivenNames() const {
  const std::scoped_lock lock(mutex_);
  const auto names = std::views::keys(given_);
  return {names.begin(), names.end()};
}

void Tables::Forget() {
  const auto is_under_way = [](const auto& entry) {
    return entry.second.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  };
  // A statement that is only bound has not waited for its estimates.
  const auto deadline = std::chrono::steady_clock::now() + kPatienceForEstimates;
  const auto is_stalled = [&](const auto& entry) {
    const auto& source = entry.second.get();
    return source.ok() && (*source)->likely_size.wait_until(deadline) != std::future_status::ready;
  };
  if (const std::scoped_lock lock(mutex_);
      std::ranges::none_of(tables_, is_under_way) && std::ranges::none_of(sources_, is_stalled)) {
    sources_.clear();
    tables_.clear();
    return;
  }
  // The look-ahead opened one that the statement did not need, or a store hangs.
  Abandon();
}

void Tables::Abandon() {
  const std::scoped_lock lock(mutex_);
  // The last holder of such a future waits for it.
  std::thread([tables = std::exchange(tables_, {}), sources = std::exchange(sources_, {})] {
    for (const auto& [address, table] : tables) table.wait();
    for (const auto& [choice, source] : sources) {
      if (source.get().ok()) (*source.get())->likely_size.wait();
    }
  }).detach();
}

Address Tables::Resolve(const Address& address) const {
  const std::scoped_lock lock(mutex_);
  const auto given = given_.find(AsciiToLower(address.name));
  return address.lake || given == given_.end() ? address : Address{given->second};
}

std::shared_ptr<const SqlLoan> Tables::LoanAt(const Address& address) const {
  return FindLoan(Resolve(address).name);
}

std::shared_future<Result<Table>> Tables::Open(const Address& address) {
  const Address resolved = Resolve(address);
  const std::scoped_lock lock(mutex_);
  auto& table = tables_[resolved];
  if (!table.valid()) table = std::async(std::launch::async, OpenAt, resolved, runtime_, storage_);
  return table;
}

std::shared_future<Result<std::shared_ptr<const Source>>> Tables::Choose(const Address& address,
                                                                         const Travel& travel) {
  const Address resolved = Resolve(address);
  const auto loan = FindLoan(resolved.name);
  ScanOptions options = loan ? loan->scan : ScanOptions{.prune = prune_};
  if (!travel.is_now()) {
    options.snapshot_id = travel.snapshot_id;
    options.ref = travel.ref;
    options.as_of = travel.as_of;
    if (options.filter.empty()) options.timezone = travel.timezone;
  }
  if (travel.since_snapshot_id || travel.since_ref) {
    options.since_snapshot_id = travel.since_snapshot_id;
    options.since_ref = travel.since_ref;
    options.skip_overwrites = travel.skip_overwrites;
  }
  const auto table = Open(address);
  const std::scoped_lock lock(mutex_);
  auto& source = sources_[{resolved, travel}];
  if (!source.valid()) {
    source = std::async(std::launch::async,
                        [=] { return MakeSource(table.get(), options, travel, loan); });
  }
  return source;
}

}  // namespace calve::sql
