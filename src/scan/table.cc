#include "calve/table.h"
#include "catalog/open.h"
#include "io/kms/key_service.h"
#include "io/relocate.h"
#include "read/task_units.h"
#include "scan/state.h"

namespace calve {

std::shared_ptr<const scan::TableState> scan::MakeTableState(
    std::shared_ptr<runtime::Resources> resources, catalog::OpenedTable opened) {
  auto state = std::make_shared<TableState>();
  state->resources = std::move(resources);
  state->properties = std::move(opened.properties);
  state->loaded = std::move(opened.loaded);
  state->store = io::Relocate(std::move(opened.store), state->loaded.relocations);
  state->origin = std::move(opened.origin);
  state->planner = std::move(opened.planner);
  state->cache_scope = std::move(opened.cache_scope);
  state->renewal = std::move(opened.renewal);
  state->unwrap = io::KeyService(state->resources, state->properties);
  return state;
}

Result<Table> scan::WithHistory(const Table& table) {
  const auto& with_history = table.state().loaded.metadata->with_history;
  if (!with_history) return table;
  auto state = std::make_shared<TableState>(table.state());
  ARROW_ASSIGN_OR_RAISE(state->loaded.metadata, with_history());
  return TableState::AsTable(std::move(state));
}

Result<Table> Table::Open(const Runtime& runtime, const std::string& location,
                          const StorageOptions& options) {
  if (location.starts_with("grpc://") || location.starts_with("grpc+tcp://") ||
      location.starts_with("grpc+tls://")) {
    return Status::NotImplemented(
        "a grpc:// table gives only rows, to a Flight client's scan or count; for anything else, "
        "give the table's own folder, metadata file or name");
  }
  return Guarded([&]() -> Result<Table> {
    ARROW_ASSIGN_OR_RAISE(catalog::OpenedTable opened,
                          catalog::OpenTable(runtime.resources(), location, options));
    return Table(scan::MakeTableState(runtime.resources(), std::move(opened)));
  });
}

const std::string& Table::metadata_location() const { return state_->loaded.metadata_location; }
const std::string& Table::uuid() const { return state_->loaded.metadata->uuid; }

Result<Scan> Table::NewScan(const ScanOptions& options) const {
  return Guarded([&]() -> Result<Scan> {
    const format::TableMetadata& metadata = *state_->loaded.metadata;
    if (metadata.with_history &&
        (options.as_of || options.since_snapshot_id || options.since_ref ||
         (options.snapshot_id && metadata.FindSnapshot(*options.snapshot_id) == nullptr))) {
      ARROW_ASSIGN_OR_RAISE(const Table whole, scan::WithHistory(*this));
      return whole.NewScan(options);
    }
    auto state = std::make_shared<scan::ScanState>();
    state->table = state_;
    plan::PlanRequest& request = state->request;
    request.table = state_->loaded.metadata;
    request.elsewhere = state_->planner;
    request.threads = state_->resources->threads;
    ARROW_ASSIGN_OR_RAISE(request.choice, plan::ChooseSnapshot(*request.table, options));
    ARROW_ASSIGN_OR_RAISE(request.context, scan::MakeContext(*state_, request.choice, options));
    ARROW_ASSIGN_OR_RAISE(request.filter,
                          scan::BindFilter(options, *request.context->readable_schema));
    ARROW_ASSIGN_OR_RAISE(state->schema, read::OutputSchema(*request.context));
    return Scan(std::move(state));
  });
}

}  // namespace calve
