#include "flight/coordinator.h"

#include <fmt/format.h>

#include <algorithm>

#include "calve/plan.h"

namespace calve::flight {
namespace {

// What gRPC lets a client receive unless it is told otherwise.
constexpr size_t kStockMessageBytes = size_t{4} << 20U;
// A plan of more files than this would hardly fit in that, and is not worth the try.
constexpr int64_t kMostEagerFiles = 100'000;
constexpr size_t kMostLocations = 8;
constexpr int kClientsToFillAWorker = 32;

struct Shares {
  std::vector<Shard> shards;
  // As Flight spells an unknown total.
  int64_t exact_rows = -1;
};

Result<Shares> ShareFiles(const Scan& scan, const ShardOptions& sharing) {
  ARROW_ASSIGN_OR_RAISE(const Plan plan, Plan::Make(scan, {.column_statistics = false}));
  ARROW_ASSIGN_OR_RAISE(std::vector<Shard> shards, plan.Assign(sharing));
  // The plan's figure stays exact where a split makes those of its shards inexact.
  ARROW_ASSIGN_OR_RAISE(const Statistics statistics, plan.statistics());
  const bool is_exact = statistics.rows.precision == Precision::kExact;
  return Shares{std::move(shards), is_exact ? statistics.rows.value : -1};
}

Result<Shares> ShareManifests(const Scan& scan, const ShardOptions& sharing) {
  ARROW_ASSIGN_OR_RAISE(std::vector<Shard> shards, MakeLazyShards(scan, sharing));
  int64_t rows = 0;
  for (const Shard& shard : shards) {
    ARROW_ASSIGN_OR_RAISE(const Statistics statistics, shard.statistics());
    if (statistics.rows.precision != Precision::kExact ||
        __builtin_add_overflow(rows, statistics.rows.value, &rows)) {
      return Shares{std::move(shards)};
    }
  }
  return Shares{std::move(shards), rows};
}

// Only within one shard is the table's order kept, and a limit met with no reading beforehand.
bool IsOneShard(const Request& request) { return request.scan.limit || request.ordered; }

// A filter may leave few of many files, which only the manifests can show.
bool SuitsEagerPlanning(const Scan& scan, const ScanOptions& options) {
  if (options.limit) return false;
  if (!options.filter.empty()) return true;
  const Result<ScanSize> size = EstimateSize(scan);
  return !size.ok() || size->files.value_or(0) <= kMostEagerFiles;
}

bool FitsStockClients(const Result<rpc::FlightInfo>& info) {
  const Result<std::string> message = info.ok() ? info->SerializeToString() : info.status();
  return message.ok() && message->size() <= kStockMessageBytes;
}

}  // namespace

Coordinator::Coordinator(const FlightServerOptions& options, int threads,
                         std::vector<rpc::Location> workers, ServedTables& tables,
                         const TicketOffice& office)
    : options_(options),
      threads_(threads),
      workers_(std::move(workers)),
      tables_(tables),
      office_(office) {}

Result<rpc::FlightInfo> Coordinator::Plan(const rpc::ServerCallContext& call,
                                          const rpc::FlightDescriptor& descriptor) {
  ARROW_ASSIGN_OR_RAISE(const Request request, Parse(descriptor));
  ARROW_ASSIGN_OR_RAISE(const Table table, tables_.Open(call, request.table));
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(request.scan));
  if (request.planning) return PlanAs(*request.planning, descriptor, request, table, scan);
  if (SuitsEagerPlanning(scan, request.scan)) {
    Result<rpc::FlightInfo> info = PlanAs(Planning::kEager, descriptor, request, table, scan);
    const bool failed_otherwise = !info.ok() && !info.status().IsCapacityError();
    if (failed_otherwise || FitsStockClients(info)) return info;
  }
  return PlanAs(Planning::kLazy, descriptor, request, table, scan);
}

Result<std::shared_ptr<arrow::Schema>> Coordinator::SchemaOf(
    const rpc::ServerCallContext& call, const rpc::FlightDescriptor& descriptor) {
  ARROW_ASSIGN_OR_RAISE(const Request request, Parse(descriptor));
  ARROW_ASSIGN_OR_RAISE(const Table table, tables_.Open(call, request.table));
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(request.scan));
  return scan.schema();
}

Result<std::vector<rpc::FlightInfo>> Coordinator::List(const rpc::ServerCallContext& call) {
  std::vector<rpc::FlightInfo> flights;
  for (const auto& [name, location] : options_.tables) {
    const auto descriptor = rpc::FlightDescriptor::Path({name});
    // One table that cannot be opened must not hide the others. Asking for it gives the reason.
    const std::shared_ptr<arrow::Schema> schema = SchemaOf(call, descriptor).ValueOr(nullptr);
    ARROW_ASSIGN_OR_RAISE(auto flight, rpc::FlightInfo::Make(schema, descriptor, {}, -1, -1));
    flights.push_back(std::move(flight));
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> names, tables_.InCatalog(call));
  for (const std::string& name : names) {
    if (options_.tables.contains(name)) continue;
    // With no schema, which would take the opening of what may be thousands of tables.
    ARROW_ASSIGN_OR_RAISE(
        auto flight,
        rpc::FlightInfo::Make(nullptr, rpc::FlightDescriptor::Path({name}), {}, -1, -1));
    flights.push_back(std::move(flight));
  }
  return flights;
}

Result<Request> Coordinator::Parse(const rpc::FlightDescriptor& descriptor) const {
  if (options_.serve_catalog && descriptor.path.size() > 1) {
    return Parse(rpc::FlightDescriptor::Path({Catalog::JoinName(descriptor.path)}));
  }
  return ParseRequest(descriptor, {.scan = {.timezone = options_.timezone, .prune = options_.prune},
                                   .planning = options_.planning,
                                   .assignment = options_.assignment,
                                   .ordered = options_.read.ordered});
}

// Within one ordered stream, a second thread must keep its batches until their turn. Streams of
// their own let each be sent while it is still in the processor's cache. The workers are taken to
// be like this server, and one client is given only a few of their places.
int64_t Coordinator::ShardsPerWorker(const Request& request, Planning planning) const {
  // Manifests are often too few to share out evenly.
  if (planning == Planning::kLazy || request.shards || IsOneShard(request)) return 1;
  const int64_t wanted = request.streams / std::max<int64_t>(std::ssize(workers_), 1);
  return std::max<int64_t>(
      std::min<int64_t>({wanted, threads_, options_.max_streams / kClientsToFillAWorker}), 1);
}

ShardOptions Coordinator::Sharing(const Request& request, int64_t shards_per_worker) const {
  ShardOptions sharing{.assignment = request.assignment};
  if (IsOneShard(request)) return sharing;
  const size_t workers = workers_.size();
  sharing.shards =
      static_cast<int>(request.shards.value_or(shards_per_worker * std::max<size_t>(workers, 1)));
  // A shard is named after the worker whose turn it is, so a file's hash picks that worker.
  for (size_t i = 0; workers > 0 && std::cmp_less(i, sharing.shards); ++i) {
    sharing.names.push_back(fmt::format("{}#{}", workers_[i % workers].ToString(), i / workers));
  }
  return sharing;
}

Result<rpc::FlightInfo> Coordinator::PlanAs(Planning planning,
                                            const rpc::FlightDescriptor& descriptor,
                                            const Request& request, const Table& table,
                                            const Scan& scan) {
  const auto share = planning == Planning::kEager ? ShareFiles : ShareManifests;
  const int64_t per_worker = ShardsPerWorker(request, planning);
  ARROW_ASSIGN_OR_RAISE(const Shares shares, share(scan, Sharing(request, per_worker)));
  std::vector<rpc::FlightEndpoint> endpoints;
  for (const Shard& shard : shares.shards) {
    ARROW_ASSIGN_OR_RAISE(endpoints.emplace_back(),
                          office_.Issue({request.table, table.uuid(), shard, per_worker}));
  }
  ARROW_RETURN_NOT_OK(Locate(shares.shards, endpoints));
  const PlanNotes notes{scan.snapshot_id(), options_.ticket_lifetime.count()};
  const Planning planned = shares.shards.front().is_lazy() ? Planning::kLazy : Planning::kEager;
  // The statistics count bytes as they are stored, which says little of those that will be sent.
  return rpc::FlightInfo::Make(*scan.schema(), descriptor, endpoints, shares.exact_rows, -1,
                               request.ordered, notes.ToJson(planned));
}

// An endpoint with no location is served where it was planned.
Status Coordinator::Locate(const std::vector<Shard>& shards,
                           std::vector<rpc::FlightEndpoint>& endpoints) {
  if (workers_.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(std::vector<size_t> firsts,
                        Route(shards, workers_.size(), options_.router));
  // Else the first worker would run every scan that has one shard.
  if (!options_.router && shards.size() == 1) firsts.front() = lone_shards_++;
  for (size_t i = 0; i < shards.size(); ++i) {
    for (size_t step = 0; step < std::min(workers_.size(), kMostLocations); ++step) {
      endpoints[i].locations.push_back(workers_[(firsts[i] + step) % workers_.size()]);
    }
  }
  return Status::OK();
}

}  // namespace calve::flight
