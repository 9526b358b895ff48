#include <arrow/util/string.h>
#include <arrow/util/utf8.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "calve/plan.h"
#include "cli/command.h"
#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

constexpr size_t kWriteSize = size_t{256} * 1024;
// Not nothing, which is also what a writer that was killed leaves.
constexpr std::string_view kNoTasks = "[]\n";

// Iceberg's strings are UTF-8, but Avro does not see to it. JSON cannot hold other bytes, and to
// replace them would name another file or partition.
Status WriteJson(OutputFile& file, std::string_view lines) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(lines)) {
    return Status::Invalid(
        "the plan cannot be written as JSON: a path, a partition value or the filter has text that "
        "is not UTF-8");
  }
  if (!file.is_terminal()) return file.Write(lines);
  // Of what JSON lets stand raw, only DEL has a printable form that is not JSON's.
  const auto parts = arrow::internal::SplitString(lines, '\x7f');
  return file.Write(PrintableLines(fmt::to_string(fmt::join(parts, "\\u007f")), ""));
}

Status WriteLines(OutputFile& file, const std::vector<Task>& tasks) {
  std::string text;
  for (const Task& task : tasks) {
    text.append(task.ToJson()).push_back('\n');
    if (text.size() < kWriteSize) continue;
    ARROW_RETURN_NOT_OK(WriteJson(file, text));
    text.clear();
  }
  return WriteJson(file, text);
}

Status WriteStream(Supervisor& supervisor, OutputFile& file, TaskStream stream) {
  supervisor.Keep(std::make_shared<TaskStream>(stream));
  for (bool is_first = true;; is_first = false) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Task> tasks, stream.Next());
    if (tasks.empty()) return supervisor.Complete(file, is_first ? kNoTasks : "");
    ARROW_RETURN_NOT_OK(WriteLines(file, tasks));
  }
}

std::string ShardPath(const std::string& folder, size_t index) {
  return std::filesystem::path(folder) / fmt::format("shard-{:05}.json", index);
}

Status WriteShards(Supervisor& supervisor, const std::string& folder,
                   const std::vector<Shard>& shards) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Status::IOError("cannot make the folder ", folder, ": ", error.message());
  std::vector<OutputFile*> files;
  for (const Shard& shard : shards) {
    ARROW_ASSIGN_OR_RAISE(OutputFile* const file, supervisor.Open(ShardPath(folder, files.size())));
    ARROW_RETURN_NOT_OK(WriteJson(*file, shard.ToJson() + '\n'));
    files.push_back(file);
  }
  // The last shards of an earlier, wider plan would match shard-*.json too, and double rows.
  size_t surplus = shards.size();
  while (std::filesystem::remove(ShardPath(folder, surplus), error)) ++surplus;
  if (error)
    return Status::IOError("cannot remove ", ShardPath(folder, surplus), ": ", error.message());
  for (OutputFile* file : files) ARROW_RETURN_NOT_OK(supervisor.Complete(*file));
  return Status::OK();
}

class PlanCommand final : public Command {
 public:
  Description Describe() override {
    OptionGroup table = TableOptions();
    table.options.front().required = false;
    const OptionGroup selection =
        selection_.Options().With({{"--no-prune", "", "Trust no statistic: plan every file",
                                    StoreFlag(selection_.scan.prune, false)}});
    return {"plan",
            "Write a scan as tasks or shards, for other processes to run",
            {table, Noting(selection, selection_option_), TaskOptions(),
             Noting(ShardGroup(), shard_option_), common_.Options()},
            {"calve plan warehouse/db/trips --shards 8 --output shards",
             "calve plan warehouse/db/trips --columns id,fare | calve run",
             "calve plan warehouse/db/trips --split-size 64MiB --output tasks.jsonl"}};
  }

  Status Check() const override {
    if (location_.empty() == !tasks_path_)
      return Status::Invalid("give either TABLE or --tasks FILE");
    if (tasks_path_ && (!selection_option_.empty() || !shard_option_.empty() || plan_.split_size ||
                        planning_ || !common_.storage.relocations.empty())) {
      return Status::Invalid("--tasks rewrites tasks as they are, and takes only --output");
    }
    if (!shard_option_.empty() && !shard_count_)
      return Status::Invalid(shard_option_, " needs --shards");
    if (shard_count_ && (output_.path.empty() || output_.path == "-"))
      return Status::Invalid("--shards needs --output DIR");
    if (plan_.split_size && !shards_.split)
      return Status::Invalid("give only one of --split-size and --no-split");
    if (shard_count_ && planning_ == Planning::kLazy &&
        (plan_.split_size || shards_.partitions != 1)) {
      return Status::Invalid(
          "a lazy shard names manifests, so it takes neither --split-size nor --partitions");
    }
    return selection_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    if (shard_count_) {
      shards_.shards = *shard_count_;
      ARROW_ASSIGN_OR_RAISE(const Scan scan, OpenScan(supervisor));
      ARROW_ASSIGN_OR_RAISE(const std::vector<Shard> shards, MakeShards(scan));
      return WriteShards(supervisor, output_.path, shards);
    }
    ARROW_ASSIGN_OR_RAISE(OutputFile* const file, supervisor.Open(output_.path));
    Status status = WriteTasks(supervisor, file);
    if (status.ok() || file->is_staged() || file->is_terminal()) return status;
    // Whoever reads the pipe may never see our exit status, and must not take part for all.
    return status & file->Write("{\"task-type\":\"planning-failed\"}\n");
  }

 private:
  Status WriteTasks(Supervisor& supervisor, OutputFile* file) {
    if (tasks_path_) return WriteStream(supervisor, *file, TaskStream::FromFiles({*tasks_path_}));
    ARROW_ASSIGN_OR_RAISE(const Scan scan, OpenScan(supervisor));
    if (planning_ == Planning::kEager) {
      plan_.column_statistics = false;
      ARROW_ASSIGN_OR_RAISE(const Plan plan, Plan::Make(scan, plan_));
      supervisor.ExpectReadersToLeave();
      const std::vector<Task> tasks = plan.tasks();
      ARROW_RETURN_NOT_OK(WriteLines(*file, tasks));
      return supervisor.Complete(*file, tasks.empty() ? kNoTasks : "");
    }
    ARROW_ASSIGN_OR_RAISE(TaskStream stream, StreamTasks(scan, plan_));
    return WriteStream(supervisor, *file, std::move(stream));
  }

  // The same options, each of which also leaves its name in `given`.
  static OptionGroup Noting(OptionGroup group, std::string& given) {
    for (Option& option : group.options) {
      auto* const offering = option.set.target<Offering>();
      Setter& setter = offering != nullptr ? offering->set : option.set;
      setter = [&given, name = option.name, set = setter](const std::string& text) {
        given = name;
        return set(text);
      };
    }
    return group;
  }

  OptionGroup TaskOptions() {
    return {"Tasks",
            {{"--split-size", "SIZE", "Cut files into tasks of about this size",
              StoreSize(plan_.split_size)},
             {"--planning", "lazy|eager",
              "lazy writes tasks as manifests are read, or shards that name manifests (default: "
              "lazy for tasks, eager for shards)",
              StoreChoice<Planning>(planning_,
                                    {{"lazy", Planning::kLazy}, {"eager", Planning::kEager}})},
             {"--output", "PATH", "The file for the tasks, or the folder for the shards",
              StoreText(output_.path)},
             {"--tasks", "FILE",
              "In place of TABLE: check the tasks in FILE, and write them in today's dialect",
              StoreText(tasks_path_)}}};
  }

  OptionGroup ShardGroup() {
    using enum Assignment;
    return {"Shards",
            {{"--shards", "N",
              "Write N files, shard-00000.json and so on, in place of an earlier plan's",
              StoreInteger<int>(shard_count_, 1)},
             {"--assign", "POLICY", "greedy (the default), round-robin or rendezvous",
              StoreChoice<Assignment>(shards_.assignment, {{"greedy", kGreedy},
                                                           {"round-robin", kRoundRobin},
                                                           {"rendezvous", kRendezvous}})},
             {"--partitions", "N", "File groups in each shard (default: 1)",
              StoreInteger<int>(shards_.partitions, 1)},
             {"--no-split", "", "Keep files whole, even where that unbalances the shards",
              StoreFlag(shards_.split, false)}}};
  }

  arrow::Result<std::vector<Shard>> MakeShards(const Scan& scan) const {
    if (planning_ == Planning::kLazy) return MakeLazyShards(scan, shards_);
    ARROW_ASSIGN_OR_RAISE(const Plan plan, Plan::Make(scan, plan_));
    return plan.Assign(shards_);
  }

  PlanOptions plan_;
  ShardOptions shards_;
  std::optional<int> shard_count_;
  std::optional<Planning> planning_;
  std::optional<std::string> tasks_path_;
  // The last option given of its group, if any.
  std::string selection_option_;
  std::string shard_option_;
};

}  // namespace

std::unique_ptr<Command> MakePlanCommand() { return std::make_unique<PlanCommand>(); }

}  // namespace calve::cli
