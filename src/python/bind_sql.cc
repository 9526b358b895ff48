#include <dlfcn.h>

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

arrow::Result<Loan> Lend(const std::string& library, SqlLoan terms) {
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  void* const entry = loaded == nullptr ? nullptr : dlsym(loaded, "calve_lend_to_sql");
  if (entry == nullptr) return arrow::Status::NotImplemented(library, " is not loaded");
  Loan loan{.latest = std::make_shared<LatestRead>()};
  terms.on_read = [latest = loan.latest](const auto& reader) { latest->Set(reader); };
  loan.lent = std::make_shared<const SqlLoan>(std::move(terms));
  reinterpret_cast<decltype(&calve_lend_to_sql)>(entry)(&loan.lent, &loan.name);
  return loan;
}

}  // namespace

void BindSql(nb::module_& module) {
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
