#include <arrow/array/array_base.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>

#include <atomic>

#include "base/c_schema.h"
#include "python/bindings.h"
#include "python/feed.h"

namespace calve::python {
namespace {

// Throws for a schema that no consumer could import.
nb::capsule ToCapsule(const arrow::Schema& schema) {
  auto exported = std::make_unique<ArrowSchema>();
  ThrowUnlessOk(arrow::ExportSchema(schema, exported.get()));
  const arrow::Status importable = CheckImportable(*exported);
  nb::capsule capsule(exported.release(), "arrow_schema", [](void* pointer) noexcept {
    const std::unique_ptr<ArrowSchema> owned(static_cast<ArrowSchema*>(pointer));
    ArrowSchemaRelease(owned.get());
  });
  ThrowUnlessOk(importable);
  return capsule;
}

nb::capsule ToCapsule(std::shared_ptr<arrow::RecordBatchReader> reader) {
  ToCapsule(*reader->schema());
  auto stream = std::make_unique<ArrowArrayStream>();
  ThrowUnlessOk(arrow::ExportRecordBatchReader(std::move(reader), stream.get()));
  return {stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            ArrowArrayStreamRelease(owned.get());
          }};
}

// Each field's name, type, extension and, for a struct, fields.
nb::list Describe(const arrow::FieldVector& fields) {
  nb::list described;
  for (const std::shared_ptr<arrow::Field>& field : fields) {
    const arrow::DataType& type = *field->type();
    std::string extension;
    if (type.id() == arrow::Type::EXTENSION) {
      extension = static_cast<const arrow::ExtensionType&>(type).extension_name();
    } else if (field->HasMetadata()) {
      extension = field->metadata()->Get("ARROW:extension:name").ValueOr("");
    }
    described.append(
        nb::make_tuple(ToText(field->name()), ToText(type.ToString()), ToText(extension),
                       type.id() == arrow::Type::STRUCT ? Describe(type.fields()) : nb::list()));
  }
  return described;
}

// A list for each row, with "" for a null.
nb::list ToTexts(const Rows& rows) {
  nb::list texts;
  for (const auto& batch : rows.batches) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      nb::list cells;
      for (const auto& column : batch->columns()) {
        const auto cell = ValueOrThrow(column->GetScalar(row));
        cells.append(ToText(cell->is_valid ? cell->ToString() : ""));
      }
      texts.append(cells);
    }
  }
  return texts;
}

// The way out of a feed for one consumer. Two that shared `taken` and both read would each get a
// part of the rows and believe it the whole, so the second fails.
class Outlet final : public arrow::RecordBatchReader {
 public:
  Outlet(std::shared_ptr<Feed> feed, std::shared_ptr<std::atomic<bool>> taken)
      : feed_(std::move(feed)), taken_(std::move(taken)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return feed_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    if (!is_first_) is_first_ = !taken_->exchange(true);
    if (!is_first_) {
      return arrow::Status::Invalid(
          "a calve.Reader can be read only once; pass the scan itself, which can be read again");
    }
    return feed_->Next().Value(batch);
  }

 private:
  const std::shared_ptr<Feed> feed_;
  const std::shared_ptr<std::atomic<bool>> taken_;
  std::atomic<bool> is_first_ = false;
};

// Python's hold on a feed, which C++ alone owns: a stream may be released on any thread.
struct FeedHandle {
  std::shared_ptr<Feed> feed;
  std::shared_ptr<std::atomic<bool>> taken = std::make_shared<std::atomic<bool>>();
};

std::optional<Rows> NextRows(Feed& feed) {
  arrow::Result<std::shared_ptr<arrow::RecordBatch>> next = [&] {
    const WithoutGil released;
    return feed.Next();
  }();
  if (!next.ok()) ThrowIfInterrupted();
  std::shared_ptr<arrow::RecordBatch> batch = ValueOrThrow(std::move(next));
  if (!batch) return std::nullopt;
  return Rows{feed.schema(), {std::move(batch)}};
}

arrow::Result<int64_t> CountRows(Reader& reader, const std::stop_token& stop) {
  const std::stop_callback cancel(stop, [&] { reader.Cancel(); });
  int64_t rows = 0;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::RecordBatch> batch, reader.Next());
    if (!batch) return rows;
    if (__builtin_add_overflow(rows, batch->num_rows(), &rows)) {
      return arrow::Status::Invalid("the table's row counts overflow 64 bits");
    }
  }
}

}  // namespace

void BindBatches(nb::module_& module) {
  nb::class_<Rows>(module, "Rows")
      .def("fields", [](const Rows& rows) { return Describe(rows.schema->fields()); })
      .def("texts", &ToTexts)
      .def("__len__",
           [](const Rows& rows) {
             int64_t count = 0;
             for (const auto& batch : rows.batches) count += batch->num_rows();
             return count;
           })
      .def("__arrow_c_schema__", [](const Rows& rows) { return ToCapsule(*rows.schema); })
      .def(
          "__arrow_c_stream__",
          [](const Rows& rows, nb::handle /*requested_schema*/) {
            return ToCapsule(
                ValueOrThrow(arrow::RecordBatchReader::Make(rows.batches, rows.schema)));
          },
          nb::arg("requested_schema") = nb::none());

  nb::class_<FeedHandle>(module, "Feed")
      .def("stream",
           [](const FeedHandle& handle, bool exclusive) {
             return ToCapsule(std::make_shared<Outlet>(
                 handle.feed, exclusive ? handle.taken : std::make_shared<std::atomic<bool>>()));
           })
      .def("next", [](const FeedHandle& handle) { return NextRows(*handle.feed); })
      .def("heed_sigint", [](const FeedHandle& handle) { handle.feed->HeedSigint(); })
      .def("raise_failure",
           [](const FeedHandle& handle) {
             ThrowIfInterrupted();
             ThrowUnlessOk(handle.feed->failure());
           })
      .def("close", [](const FeedHandle& handle) {
        const WithoutGil released;
        handle.feed->Close();
      });

  nb::class_<Execution>(module, "Execution")
      .def("schema", [](const Execution& execution) { return Rows{execution.reader->schema()}; })
      .def("feed",
           [](const Execution& execution) {
             ToCapsule(*execution.reader->schema());
             return FeedHandle{std::make_shared<Feed>(execution.reader)};
           })
      .def("count",
           [](const Execution& execution) {
             return Interruptibly([reader = execution.reader](const std::stop_token& stop) {
               return CountRows(*reader, stop);
             });
           })
      .def("metrics", [](const Execution& execution) {
        const WithoutGil released;
        return execution.reader->metrics().ToJson();
      });
}

}  // namespace calve::python
