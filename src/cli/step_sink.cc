#include "cli/step_sink.h"

#include <arrow/type.h>
#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/durable.h"
#include "cli/delivery.h"
#include "cli/supervisor.h"

namespace calve::cli {
namespace {

template <typename Output>
arrow::Result<std::unique_ptr<BatchWriter>> WriterFor(Output& output,
                                                      const std::shared_ptr<arrow::Schema>& schema,
                                                      const OutputOptions& options) {
  auto made = BatchWriter::Make(output, schema, options);
  if (made.status().IsInvalid()) return Misuse(made.status());
  return made;
}

// The folder is its own record of what is done: a step's name appears, with all of its files,
// before the checkpoint moves.
class StepFolders final : public StepSink {
 public:
  StepFolders(Supervisor& supervisor, std::string path, OutputOptions options)
      : supervisor_(supervisor), path_(std::move(path)), options_(std::move(options)) {}

  Status Open() {
    if (mkdir(path_.c_str(), 0777) == 0) {
      ARROW_RETURN_NOT_OK(MakeDurable(path_ + ".."));
    } else if (errno != EEXIST) {
      return WriteError(path_, errno);
    }
    folder_ = arrow::internal::FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    return folder_.closed() ? WriteError(path_, errno) : Status::OK();
  }

  bool is_atomic() const override { return true; }

  Status Resume(const Follower& follower) override {
    // A network file system may lock no folder. The checkpoint's own lock is then all there is.
    if (flock(folder_.fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      return Status::IOError("cannot write to ", path_, ": another run holds it");
    }
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      std::string name = entry.path().filename();
      if (entry.is_directory() && name.starts_with(".calve-") && name.ends_with(".tmp")) {
        std::filesystem::remove_all(entry.path());
      } else {
        names.push_back(std::move(name));
      }
    }
    ARROW_RETURN_NOT_OK(MakeDurable(path_));
    const arrow::Result<bool> was_behind = follower.SkipStored(names);
    ARROW_RETURN_NOT_OK(Within(path_, was_behind.status()));
    if (*was_behind) supervisor_.Notice("going on after the last step in " + path_);
    return Status::OK();
  }

  Status Write(const Step& step, Reader& rows) override {
    ARROW_ASSIGN_OR_RAISE(OutputFolder* const folder, supervisor_.OpenFolder(path_, step.name()));
    ARROW_ASSIGN_OR_RAISE(const auto writer, WriterFor(*folder, rows.schema(), options_));
    Status written = writer->WriteAll(rows);
    if (written.ok() && rows.metrics().rows > 0) {
      ARROW_RETURN_NOT_OK(writer->Finish());
      return folder->Commit();
    }
    folder->Discard();
    return written;
  }

 private:
  Supervisor& supervisor_;
  const std::string path_;
  const OutputOptions options_;
  arrow::internal::FileDescriptor folder_;
};

class StepPipe final : public StepSink {
 public:
  StepPipe(Supervisor& supervisor, OutputFile& file, const OutputOptions& options)
      : supervisor_(supervisor),
        file_(file),
        options_(options),
        format_(options.FormatFor(file.path(), file.is_terminal())) {}

  Status Open() const {
    if (file_.is_staged()) {
      return Misuse(Status::Invalid(
          "--follow would never complete a file; give --output DIR/, with the closing slash, or "
          "write to standard output"));
    }
    const bool is_compressed = options_.compression.value_or("none") != "none";
    if (format_ == OutputFormat::kParquet || (format_ != OutputFormat::kArrow && is_compressed)) {
      return Misuse(Status::Invalid(
          "Parquet and compressed text cannot be read before they end, so with --follow they need "
          "--output DIR/"));
    }
    return Status::OK();
  }

  bool is_atomic() const override { return false; }

  Status Write(const Step& step, Reader& rows) override {
    if (writer_ && !rows.schema()->Equals(*schema_, /*check_metadata=*/true)) {
      ARROW_RETURN_NOT_OK(Finish(nullptr));
      const std::optional<int64_t> last = step.changes().from_snapshot_id();
      return Status::Invalid(
          "the table's schema has changed, and this output cannot change its own. It is whole as "
          "far as the checkpoint, at snapshot ",
          last ? std::to_string(*last) : "none",
          "; run again to go on in a new one. --format jsonl and --output DIR/ need not stop");
    }
    if (!writer_) ARROW_RETURN_NOT_OK(Begin(rows.schema()));
    if (file_.is_terminal()) supervisor_.progress().Hide();
    Status written = writer_->WriteAll(rows);
    // The others have no header that must come only once.
    if (format_ != OutputFormat::kCsv && format_ != OutputFormat::kArrow) {
      const auto writer = std::exchange(writer_, nullptr);
      if (written.ok() && rows.metrics().rows > 0) written = writer->Finish();
    }
    // It fails for all but a file.
    if (file_.path().empty()) fsync(STDOUT_FILENO);
    return written;
  }

  Status Finish(const std::shared_ptr<arrow::Schema>& schema) override {
    if (!schema_ && schema) ARROW_RETURN_NOT_OK(Begin(schema));
    supervisor_.ExpectReadersToLeave();
    return writer_ ? std::exchange(writer_, nullptr)->Finish() : Status::OK();
  }

 private:
  Status Begin(const std::shared_ptr<arrow::Schema>& schema) {
    schema_ = schema;
    return WriterFor(file_, schema, options_).Value(&writer_);
  }

  Supervisor& supervisor_;
  OutputFile& file_;
  const OutputOptions options_;
  const OutputFormat format_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<BatchWriter> writer_;
};

}  // namespace

arrow::Result<std::unique_ptr<StepSink>> OpenStepSink(Supervisor& supervisor,
                                                      const OutputArguments& output,
                                                      const ExecutionArguments& execution) {
  OutputOptions options = output.options;
  options.threads = execution.runtime.threads;
  options.memory_limit = execution.runtime.memory_limit;
  if (OutputFolder::IsNamedBy(output.path)) {
    ARROW_RETURN_NOT_OK(CheckMetricsAreOutside(output, execution));
    auto folders = std::make_unique<StepFolders>(supervisor, output.path, options);
    ARROW_RETURN_NOT_OK(folders->Open());
    return folders;
  }
  ARROW_ASSIGN_OR_RAISE(OutputFile* const file, supervisor.Open(output.path));
  auto pipe = std::make_unique<StepPipe>(supervisor, *file, options);
  ARROW_RETURN_NOT_OK(pipe->Open());
  return pipe;
}

}  // namespace calve::cli
