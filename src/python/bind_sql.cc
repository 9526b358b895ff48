#include <dlfcn.h>

#include <csignal>
#include <mutex>

#include "calve/sql.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

// The execution that DuckDB started last. Thread-safe.
class LatestRead {
 public:
  void Set(const std::shared_ptr<Reader>& reader) {
    const std::scoped_lock lock(mutex_);
    reader_ = reader;
  }

  std::string MetricsJson() const {
    const std::scoped_lock lock(mutex_);
    return reader_ ? reader_->metrics().ToJson() : "null";
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<Reader> reader_;
};

// SQL can read by the name for as long as this lives.
struct Loan {
  std::shared_ptr<const SqlLoan> lent;
  std::shared_ptr<LatestRead> latest;
  std::string name;
};

arrow::Result<void*> EntryOf(const std::string& library, const char* symbol) {
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  void* const entry = loaded == nullptr ? nullptr : dlsym(loaded, symbol);
  if (entry == nullptr) return arrow::Status::NotImplemented(library, " is not loaded");
  return entry;
}

// DuckDB runs scans on the main thread too, and looks for signals only between them.
std::function<bool()> WatchForCtrlC() {
  if (!IsMainThread()) return nullptr;
  const nb::gil_scoped_acquire gil;
  // The C module: Python code would run a pending handler, and its exception would be lost.
  const nb::module_ signals = nb::module_::import_("_signal");
  if (!signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"))) return nullptr;
  return [tap = std::make_shared<SigintTap>()] { return tap->fired(); };
}

arrow::Result<Loan> Lend(const std::string& library, SqlLoan terms) {
  ARROW_ASSIGN_OR_RAISE(void* const entry, EntryOf(library, "calve_lend_to_sql"));
  Loan loan{.latest = std::make_shared<LatestRead>()};
  terms.on_read = [latest = loan.latest](const auto& reader) { latest->Set(reader); };
  loan.lent = std::make_shared<const SqlLoan>(std::move(terms));
  reinterpret_cast<decltype(&calve_lend_to_sql)>(entry)(&loan.lent, &loan.name);
  return loan;
}

}  // namespace

void BindSql(nb::module_& module) {
  module.def("heed_sigint_in_sql", [](const std::string& library) {
    void* const entry = ValueOrThrow(EntryOf(library, "calve_watch_sql_interrupts"));
    reinterpret_cast<decltype(&calve_watch_sql_interrupts)>(entry)(WatchForCtrlC);
  });

  nb::class_<Loan>(module, "Loan")
      .def_static("make",
                  [](const std::string& library, const Table& table, const ScanOptions& scan,
                     const ReadOptions& read) {
                    return Hold(ValueOrThrow(Lend(library, {table, scan, read})));
                  })
      .def_ro("name", &Loan::name)
      .def("metrics", [](const Loan& loan) { return loan.latest->MetricsJson(); });
}

}  // namespace calve::python
