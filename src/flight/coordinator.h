#pragma once

#include <atomic>
#include <vector>

#include "calve/flight.h"
#include "flight/request.h"
#include "flight/tables.h"
#include "flight/ticket.h"

namespace calve::flight {

/// Answers descriptors. What it is given must outlive it. Thread-safe.
class Coordinator {
 public:
  Coordinator(const FlightServerOptions& options, int threads, std::vector<rpc::Location> workers,
              ServedTables& tables, const TicketOffice& office);

  Result<rpc::FlightInfo> Plan(const rpc::ServerCallContext& call,
                               const rpc::FlightDescriptor& descriptor);
  Result<std::shared_ptr<arrow::Schema>> SchemaOf(const rpc::ServerCallContext& call,
                                                  const rpc::FlightDescriptor& descriptor);
  /// Each table's path, and its schema unless it is a catalog's. No endpoints.
  Result<std::vector<rpc::FlightInfo>> List(const rpc::ServerCallContext& call);

 private:
  Result<Request> Parse(const rpc::FlightDescriptor& descriptor) const;
  int64_t ShardsPerWorker(const Request& request, Planning planning) const;
  ShardOptions Sharing(const Request& request, int64_t shards_per_worker) const;
  Result<rpc::FlightInfo> PlanAs(Planning planning, const rpc::FlightDescriptor& descriptor,
                                 const Request& request, const Table& table, const Scan& scan);
  Status Locate(const std::vector<Shard>& shards, std::vector<rpc::FlightEndpoint>& endpoints);

  const FlightServerOptions& options_;
  const int threads_;
  const std::vector<rpc::Location> workers_;
  ServedTables& tables_;
  const TicketOffice& office_;
  std::atomic<size_t> lone_shards_ = 0;
};

}  // namespace calve::flight
